#!/usr/bin/env python3
"""Writes the Grafana dashboards beside this file. With --check, fails if they are out of date.

Needs the packages in tools/requirements.txt. In a query, `@name` is the metric partwise_name in
the chosen cluster.
"""

import argparse
import sys
from pathlib import Path

from grafana_foundation_sdk.builders.dashboard import Dashboard, Row
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from panels import Column, board, chart, dashed, figure, label, listing, variable

RATE = "suffix: msg/s"
TOPIC = 'topic="$topic"'
GROUP = 'group="$group"'
BY_TOPIC = ["cluster", "topic"]
BY_GROUP = ["cluster", "group", "topic"]
TROUBLES = ["losing_data", "unavailable", "stalled", "far_behind"]
URGENT = ["under_partitioned", "needs_consumers", "skewed", "lagging", "unproven"]


def how_many(expr: str) -> str:
    """Zero where every cluster has fresh data and none is found; otherwise that is unknown."""
    return f"count({expr}) or (max(@sampling_stale) == 0)"


def with_owner(expr: str, kind: str = "topic") -> str:
    return f"({expr}) * on (job, instance, {kind}) group_left (owner) @{kind}_info"


def labelled(kind: str, name: str, *labels: str) -> str:
    """The topics or groups that have a status or a trouble, which is in the label `status`."""
    if name not in TROUBLES:
        selector = ", ".join([*labels, f'status="{name}"'])
        return f"@{kind}_status{{{selector}}}"
    selector = ", ".join([*labels, f'trouble="{name}"'])
    return f'label_replace(@{kind}_trouble{{{selector}}}, "status", "{name}", "", "")'


def standing(kind: str, chosen: str) -> str:
    """The worst trouble of the chosen topic or group, or else its status."""
    troubles = [labelled(kind, trouble, chosen) for trouble in TROUBLES]
    same = "topic" if kind == "topic" else "group, topic"
    return f" or on (job, instance, {same}) ".join([*troubles, f"@{kind}_status{{{chosen}}}"])


def standing_with(info: str, name: str, chosen: str) -> str:
    """The chosen groups' standing, with the label `name` of an info metric where they have one."""
    groups, on = f"({standing('group', chosen)})", "on (job, instance, group, topic)"
    return f"{groups} * {on} group_left ({name}) @group_{info}_info or {on} {groups}"


def unaccepted(kind: str, name: str) -> str:
    same = "topic" if kind == "topic" else "group, topic"
    accepted = f'@{kind}_accepted_until_timestamp_seconds{{what="{name}"}}'
    return f"({labelled(kind, name)} unless on (job, instance, {same}) {accepted})"


def severity() -> str:
    """The topics that need attention, each with a number that is higher for a worse status."""
    names = TROUBLES + URGENT
    ranked = (f"{unaccepted('topic', name)} * {len(names) - at}" for at, name in enumerate(names))
    return " or on (job, instance, topic) ".join(ranked)


def fleet() -> Dashboard:
    return (
        board("fleet", "What needs attention in every cluster, worst first.", "6h", True)
        .with_panel(
            figure(
                "Under-partitioned",
                "Topics with too few partitions for their slowest group at the recurring peak.",
                how_many(unaccepted("topic", "under_partitioned")),
                alarm=(1, "red"),
            )
        )
        .with_panel(
            figure(
                "Need consumers",
                "Groups with too few members on a topic that has partitions enough.",
                how_many(unaccepted("group", "needs_consumers")),
                alarm=(1, "orange"),
            )
        )
        .with_panel(
            figure(
                "Skewed",
                "Topics where one partition or member is given more than it can do.",
                how_many(unaccepted("topic", "skewed")),
                alarm=(1, "orange"),
            )
        )
        .with_panel(
            figure(
                "Stalled",
                "Groups that have stopped on a partition that has work.",
                how_many("@group_stalled == 1"),
                alarm=(1, "red"),
            )
        )
        .with_panel(
            figure(
                "Past max_lag",
                "Groups that are further behind than they have promised.",
                how_many("@group_lag_seconds > @group_max_lag_seconds"),
                alarm=(1, "red"),
            )
        )
        .with_panel(
            figure(
                "Age of the data",
                "Time since the last sample, in the cluster that has been silent longest.",
                "time() - min(@last_sample_timestamp_seconds)",
                unit="s",
                alarm=(120, "red"),
            )
        )
        .with_panel(
            listing(
                "Topics that need attention",
                "Worst first, without what is accepted.",
                BY_TOPIC,
                ["status", "owner"],
                [
                    Column("severity", with_owner(severity()), hidden=True),
                    Column("has", "@topic_partitions"),
                    Column("needs", "@topic_required_partitions"),
                    Column("change to", "@topic_recommended_partitions"),
                    Column("peak", "@topic_peak_messages_per_second", RATE),
                ],
            )
        )
        .with_panel(
            listing(
                "Groups furthest behind",
                "The 50 with the oldest waiting message. A group without a catch-up time is not "
                "catching up, or has nothing to catch up on.",
                BY_GROUP,
                ["owner"],
                [
                    Column("behind", with_owner("topk(50, @group_lag_seconds)", "group"), "s"),
                    Column("promised", "@group_max_lag_seconds", "s"),
                    Column("messages", "@group_lag_messages"),
                    Column("catches up in", "@group_catch_up_seconds", "s"),
                    Column("stalled", "@group_stalled", "bool_yes_no"),
                ],
            )
        )
        .with_panel(
            listing(
                "Groups with the least headroom",
                "The 50 whose members are busiest. Near 100% a group falls behind.",
                ["cluster", "group"],
                ["owner"],
                [
                    Column(
                        "busy",
                        with_owner("topk(50, @group_utilization_ratio)", "group"),
                        "percentunit",
                    ),
                    Column("members", "@group_members"),
                ],
            ).span(12)
        )
        .with_panel(
            listing(
                "Findings",
                "What else is worth knowing. partwise's own page explains each.",
                ["cluster", "kind", "topic", "group"],
                [],
                [Column("found", "@finding", hidden=True)],
            ).span(12)
        )
        .with_panel(
            chart(
                "Topics by status",
                "How the fleet's health has moved.",
                "locale",
                {"{{status}}": "count by (status) (@topic_status)"},
            )
        )
        .with_panel(
            chart(
                "Time that a sample takes",
                "partwise's own health. A sample that overruns the interval delays the next.",
                "s",
                {
                    "{{cluster}}": "@sample_duration_seconds",
                    "{{cluster}} interval": "@sample_interval_seconds",
                },
            )
        )
    )


def topic() -> Dashboard:
    def of(metric: str, *labels: str) -> str:
        return f"@{metric}{{{', '.join([TOPIC, *labels])}}}"

    readers = f"and on (job, instance, group) {of('group_status')}"
    return (
        board("topic", "One topic: its traffic, its groups, and what its advice rests on.", "6h")
        .with_variable(variable("topic", 'partwise_topic_info{cluster=~"$cluster"}'))
        .with_panel(
            label(
                "Status",
                "Its worst trouble, or else its status.",
                standing("topic", TOPIC),
                "status",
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
                ["status", "basis"],
                [
                    Column("listed", standing_with("processing", "basis", TOPIC), hidden=True),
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


def group() -> Dashboard:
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
                "Its worst trouble on each topic, or else its status. Detail is the cause.",
                BY_TOPIC,
                ["status", "detail"],
                [
                    Column("listed", standing_with("cause", "detail", GROUP), hidden=True),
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


def capacity() -> Dashboard:
    forecast = '@topic_under_partitioned_in_seconds{bound="%s"}'
    return (
        board("capacity", "What to change by when, and whether the cluster can take it.", "7d")
        .with_panel(figure("Brokers", "Those that are down included.", "max(@brokers)"))
        .with_panel(
            figure(
                "Brokers needed",
                "The fewest that keep within the budget once all the advice is applied.",
                "max(@cluster_recommended_brokers)",
            )
        )
        .with_panel(figure("Replicas", "In all sampled topics.", "max(@cluster_replicas)"))
        .with_panel(
            figure(
                "Replicas after the advice",
                "With every topic at its recommended size.",
                "max(@cluster_recommended_replicas)",
            )
        )
        .with_panel(
            figure(
                "Fullest broker",
                "Its replicas after the advice, as a share of a broker's budget.",
                "max(@broker_recommended_replicas) / max(@broker_replica_budget)",
                unit="percentunit",
                alarm=(1, "red"),
            )
        )
        .with_panel(
            figure(
                "Under-replicated",
                "Partitions with a replica out of sync.",
                'max(@cluster_unhealthy_partitions{state="under_replicated"})',
                alarm=(1, "orange"),
            )
        )
        .with_row(Row("Topics"))
        .with_panel(
            listing(
                "Forecast",
                "Time until a growing topic is under-partitioned, where its history supports one.",
                BY_TOPIC,
                ["owner"],
                [
                    Column("short in", with_owner(forecast % "estimate"), "s"),
                    Column("earliest", forecast % "lower", "s"),
                    Column("growth a month", "@topic_peak_monthly_growth_ratio", "percentunit"),
                    Column("partitions", "@topic_partitions"),
                    Column("peak", "@topic_peak_messages_per_second", RATE),
                ],
                ascending=True,
            )
        )
        .with_panel(
            listing(
                "Least proven growth",
                "How many times its peak each topic is known to take.",
                BY_TOPIC,
                [],
                [
                    Column("takes", "bottomk(50, @topic_proven_growth_ratio)", "suffix:×"),
                    Column("peak", "@topic_peak_messages_per_second", RATE),
                    Column("busiest day", "@topic_busiest_day_messages_per_second", RATE),
                ],
                ascending=True,
            ).span(12)
        )
        .with_panel(
            listing(
                "More partitions than needed",
                "Kafka cannot take partitions away: this takes a new topic.",
                BY_TOPIC,
                [],
                [
                    Column("surplus", "-@topic_partition_drift > 0"),
                    Column("has", "@topic_partitions"),
                    Column("change to", "@topic_recommended_partitions"),
                ],
            ).span(12)
        )
        .with_panel(
            listing(
                "Disk",
                "From retention and replication, for topics whose message size is known.",
                BY_TOPIC,
                [],
                [
                    Column("projected", "topk(50, @topic_projected_disk_bytes)", "bytes"),
                    Column("peak", "@topic_peak_bytes_per_second", "Bps"),
                    Column("replicas", "@topic_replication_factor"),
                ],
            ).span(12)
        )
        .with_panel(
            listing(
                "Lag close to retention",
                "Time until a group's unread messages are deleted.",
                BY_GROUP,
                [],
                [Column("data lost in", "@group_data_loss_in_seconds", "s")],
                ascending=True,
            ).span(12)
        )
        .with_row(Row("Brokers"))
        .with_panel(
            listing(
                "Brokers",
                "Now, and after all the advice is applied. `partwise reassign` evens them out.",
                ["broker"],
                [],
                [
                    Column("replicas", "@broker_replicas"),
                    Column("replicas after", "@broker_recommended_replicas"),
                    Column("leaders", "@broker_leaders"),
                    Column("leaders after", "@broker_recommended_leaders"),
                    Column("peak", "@broker_peak_messages_per_second", RATE),
                    Column("up", "@broker_up", "bool_yes_no"),
                ],
            ).height(7)
        )
        .with_panel(
            chart(
                "Replicas on each broker",
                "Each costs its broker files, memory and recovery time.",
                "locale",
                {"broker {{broker}}": "@broker_replicas"},
            )
        )
        .with_panel(
            chart(
                "Peak traffic on each broker",
                "Messages a second into the partitions that it leads.",
                RATE,
                {"broker {{broker}}": "@broker_peak_messages_per_second"},
            )
        )
        .with_panel(
            chart(
                "Unhealthy partitions",
                "Offline ones, and those below their minimum in sync, refuse writes.",
                "locale",
                {"{{state}}": "@cluster_unhealthy_partitions"},
            )
        )
        .with_panel(
            listing(
                "Topics with unhealthy partitions",
                "Which topics the chart beside this counts.",
                [*BY_TOPIC, "state"],
                [],
                [Column("partitions", "@topic_unhealthy_partitions")],
            )
            .span(12)
            .height(8)
        )
    )


def render(builder: Dashboard) -> str:
    built = builder.build()
    # Links and bookmarks name a panel by its id, which the builders leave out.
    for number, panel in enumerate(built.panels or [], start=1):
        panel.id_val = number
    # By default the links between views are folded into a menu.
    for link in built.links or []:
        link.placement = None  # type: ignore[assignment]  # Optional in the schema.
    return JSONEncoder(sort_keys=True, indent=2).encode(built) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    for view in (fleet, topic, group, capacity):
        path = Path(__file__).with_name(f"{view.__name__}.json")
        text = render(view())
        if not check:
            path.write_text(text)
        elif not path.exists() or path.read_text() != text:
            print(f"{path} is out of date: run {sys.argv[0]}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
