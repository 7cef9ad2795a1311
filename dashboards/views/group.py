"""The dashboard of one group."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from .panels import Column, board, chart, dashed, figure, listing, variable
from .queries import BY_TOPIC, RATE, worst_with

GROUP = 'group="$group"'


def build() -> Dashboard:
    def of(metric: str, *labels: str) -> str:
        return f"@group_{metric}{{{', '.join([GROUP, *labels])}}}"

    read = f"and on (job, instance, topic) {of('status')}"
    return (
        board("group", "One group: how it stands on each of its topics, and why.", "6h")
        .with_variable(variable("group", 'partwise_group_info{cluster=~"$cluster"}'))
        .with_panel(figure("Has", "Its members.", f"max({of('members')})").span(6))
        .with_panel(
            figure(
                "Needs",
                "The consumers to run.",
                f"max({of('recommended_consumers')})",
            ).span(6)
        )
        .with_panel(
            figure(
                "Busy",
                "The present load, over all its topics, as a share of what it can do.",
                f"max({of('utilization_ratio')})",
                unit="percentunit",
                alarm=(1, "red"),
            ).span(6)
        )
        .with_panel(
            figure(
                "Behind",
                "The age of its oldest waiting message.",
                f"max({of('lag_seconds')})",
                unit="s",
            ).span(6)
        )
        .with_panel(
            listing(
                "Topics",
                "The worst thing about it on each topic. Detail is the cause.",
                BY_TOPIC,
                ["worst", "detail"],
                [
                    Column("listed", worst_with("cause", "detail", GROUP), hidden=True),
                    Column("needs", of("recommended_consumers")),
                    Column("lag", of("lag_messages")),
                    Column("behind", of("lag_seconds"), "s"),
                    Column("catches up in", of("catch_up_seconds"), "s"),
                ],
            ).height(6)
        )
        .with_panel(
            dashed(
                chart(
                    "Lag in time",
                    "The age of the oldest waiting message on each topic, against max_lag.",
                    "s",
                    {"{{topic}}": of("lag_seconds"), "promised": of("max_lag_seconds")},
                ),
                "^promised$",
            )
        )
        .with_panel(
            dashed(
                chart(
                    "Throughput",
                    "What it gets through on each topic, against what is produced.",
                    RATE,
                    {
                        "{{topic}}": of("messages_per_second"),
                        "{{topic}} produced": f"@topic_messages_per_second {read}",
                    },
                ),
                " produced$",
            )
        )
        .with_panel(
            dashed(
                chart(
                    "Processing time",
                    "What a member spends on one message, between its bounds.",
                    "s",
                    {"{{topic}} {{bound}}": of("processing_seconds")},
                ),
                " (lower|upper)$",
            )
        )
        .with_panel(
            dashed(
                chart(
                    "Consumers",
                    "Its members, against the consumers to run.",
                    "locale",
                    {"has": of("members"), "needs": f"max({of('recommended_consumers')})"},
                ),
                "^needs$",
            ).decimals(0)
        )
    )
