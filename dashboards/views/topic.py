"""The dashboard of one topic."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from .panels import Column, board, chart, dashed, figure, label, listing, variable
from .queries import RATE, worst_with

TOPIC = 'topic="$topic"'


def build() -> Dashboard:
    def of(metric: str, *labels: str) -> str:
        return f"@{metric}{{{', '.join([TOPIC, *labels])}}}"

    readers = f"and on (job, instance, group) {of('group_status')}"
    return (
        board("topic", "One topic: its traffic, its groups, and what its advice rests on.", "6h")
        .with_variable(variable("topic", 'partwise_topic_info{cluster=~"$cluster"}'))
        .with_panel(
            label(
                "Status",
                "The worst thing about it or its groups.",
                of("topic_worst"),
                "worst",
            )
        )
        .with_panel(figure("Has", "Its partitions.", f"max({of('topic_partitions')})"))
        .with_panel(
            figure(
                "Needs",
                "The fewest that give the most demanding group its headroom. Unknown until a "
                "group's processing time has a lower bound.",
                f"max({of('topic_required_partitions')})",
            )
        )
        .with_panel(
            figure(
                "Change to",
                "What to do. It is the present count unless the topic is under- or "
                "over-partitioned.",
                f"max({of('topic_recommended_partitions')})",
            )
        )
        .with_panel(
            figure(
                "To add",
                "Partitions to add. Below 0, a new topic could be smaller.",
                f"max({of('topic_partition_drift')})",
                alarm=(1, "red"),
            )
        )
        .with_panel(
            figure(
                "Proven growth",
                "How many times its peak the topic is known to take.",
                f"max({of('topic_proven_growth_ratio')})",
                unit="suffix:×",
            ).decimals(1)
        )
        .with_panel(
            listing(
                "Groups",
                "Basis is what the processing time rests on; `bound` gives only its upper limit.",
                ["cluster", "group"],
                ["worst", "basis"],
                [
                    Column("listed", worst_with("processing", "basis", TOPIC), hidden=True),
                    Column("has", "@group_members"),
                    Column("needs", of("group_recommended_consumers")),
                    Column("per message", of("group_processing_seconds", 'bound="estimate"'), "s"),
                    Column("lag", of("group_lag_messages")),
                    Column("behind", of("group_lag_seconds"), "s"),
                    Column("stalled", of("group_stalled"), "bool_yes_no"),
                ],
            ).height(6)
        )
        .with_panel(
            dashed(
                chart(
                    "Throughput",
                    "What is produced, what each group gets through, and the recurring peak that "
                    "sizes the topic.",
                    RATE,
                    {
                        "produced": of("topic_messages_per_second"),
                        "recurring peak": of("topic_peak_messages_per_second"),
                        "{{group}}": of("group_messages_per_second"),
                    },
                ),
                "^recurring peak$",
            )
        )
        .with_panel(
            chart(
                "Partitions",
                "Required above current is under-partitioned. Ideal is what one would create "
                "today, and no reason to change anything.",
                "locale",
                {
                    "current": of("topic_partitions"),
                    "required": of("topic_required_partitions"),
                    "recommended": of("topic_recommended_partitions"),
                    "ideal": of("topic_ideal_partitions"),
                },
            ).decimals(0)
        )
        .with_panel(
            dashed(
                chart(
                    "Lag in time",
                    "The age of each group's oldest waiting message, against its max_lag.",
                    "s",
                    {
                        "{{group}}": of("group_lag_seconds"),
                        "{{group}} promised": of("group_max_lag_seconds"),
                    },
                ),
                " promised$",
            )
        )
        .with_panel(
            chart(
                "Lag in messages",
                "Even a healthy group has the messages that wait for its next commit.",
                "locale",
                {"{{group}}": of("group_lag_messages")},
            )
        )
        .with_panel(
            dashed(
                chart(
                    "Processing time",
                    "What a member spends on one message, between its bounds. A group that has "
                    "only been seen keeping up may have an upper bound alone.",
                    "s",
                    {"{{group}} {{bound}}": of("group_processing_seconds")},
                ),
                " (lower|upper)$",
            )
        )
        .with_panel(
            chart(
                "Utilisation",
                "The load on each group, over all its topics, as a share of what it can do.",
                "percentunit",
                {"{{group}}": f"@group_utilization_ratio {readers}"},
            ).axis_soft_max(1)
        )
        .with_panel(
            dashed(
                chart(
                    "Consumers",
                    "Each group's members, against the number recommended.",
                    "locale",
                    {
                        "{{group}}": f"@group_members {readers}",
                        "{{group}} recommended": of("group_recommended_consumers"),
                    },
                ),
                " recommended$",
            ).decimals(0)
        )
        .with_panel(
            chart(
                "Skew",
                "The busiest partition's traffic over the mean. 1 is even.",
                "suffix:×",
                {"skew": of("topic_skew_ratio")},
            )
        )
    )
