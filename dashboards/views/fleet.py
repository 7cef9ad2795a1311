"""The dashboard of all clusters at once."""

from grafana_foundation_sdk.builders import stat, table, timeseries
from grafana_foundation_sdk.builders.dashboard import Dashboard, Row

from .panels import Column, board, chart, figure, link_to, listing
from .queries import BY_GROUP, BY_TOPIC, RATE, with_owner

TROUBLES = ["losing_data", "unavailable", "stalled", "far_behind"]
URGENT = ["under_partitioned", "needs_consumers", "skewed", "lagging", "unproven"]


def once(expr: str) -> str:
    """One series for each topic or group, however many replicas of partwise report it."""
    return f"max by (cluster, group, topic) ({expr})"


def total(expr: str) -> str:
    return f"sum by (cluster) ({once(expr)})"


def how_many(expr: str) -> str:
    """Zero where every cluster has fresh data and none is found; otherwise that is unknown."""
    return f"count({once(expr)}) or (max(@sampling_stale) == 0)"


def labelled(kind: str, name: str) -> str:
    """The topics or groups that have a status or a trouble, which is in the label `status`."""
    if name not in TROUBLES:
        return f'@{kind}_status{{status="{name}"}}'
    return f'label_replace(@{kind}_trouble{{trouble="{name}"}}, "status", "{name}", "", "")'


def unaccepted(kind: str, name: str) -> str:
    same = "topic" if kind == "topic" else "group, topic"
    accepted = f'@{kind}_accepted_until_timestamp_seconds{{what="{name}"}}'
    return f"({labelled(kind, name)} unless on (job, instance, {same}) {accepted})"


def severity() -> str:
    """The topics that need attention, each with a number that is higher for a worse status."""
    names = TROUBLES + URGENT
    ranked = (f"{unaccepted('topic', name)} * {len(names) - at}" for at, name in enumerate(names))
    return " or on (job, instance, topic) ".join(ranked)


def counts() -> list[stat.Panel]:
    return [
        figure(
            "Losing data",
            "Groups whose unread messages are deleted or skipped, or are about to be.",
            how_many(unaccepted("group", "losing_data")),
            alarm=(1, "red"),
        ),
        figure(
            "Stalled",
            "Groups that have stopped on a partition that has work.",
            how_many("@group_stalled == 1"),
            alarm=(1, "red"),
        ),
        figure(
            "Past max_lag",
            "Groups that are further behind than they have promised.",
            how_many("@group_lag_seconds > @group_max_lag_seconds"),
            alarm=(1, "red"),
        ),
        figure(
            "Under-partitioned",
            "Topics with too few partitions for their slowest group at the recurring peak.",
            how_many(unaccepted("topic", "under_partitioned")),
            alarm=(1, "red"),
        ),
        figure(
            "Need consumers",
            "Groups with too few members on a topic that has partitions enough.",
            how_many(unaccepted("group", "needs_consumers")),
            alarm=(1, "orange"),
        ),
        figure(
            "Skewed",
            "Topics where one partition or member is given more than it can do.",
            how_many(unaccepted("topic", "skewed")),
            alarm=(1, "orange"),
        ),
        figure(
            "Not known",
            "Topics with no known problem, whose offsets or groups could not be read lately.",
            how_many('@topic_worst{worst="unknown"}'),
            alarm=(1, "purple"),
        ),
        figure(
            "Age of the data",
            "Time since the last sample, wherever that is longest.",
            "time() - min(@last_sample_timestamp_seconds)",
            unit="s",
            alarm=(120, "red"),
        ),
    ]


def problems() -> list[table.Panel]:
    return [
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
        ),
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
        ),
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
        ).span(12),
        listing(
            "Findings",
            "What else is worth knowing. partwise's own page explains each.",
            ["cluster", "kind", "topic", "group"],
            [],
            [Column("found", "@finding", hidden=True)],
        ).span(12),
    ]


def capacity() -> table.Panel:
    fullest_disk = "1 - @broker_disk_free_bytes / @broker_disk_size_bytes"
    forecast = 'min by (cluster) (@topic_under_partitioned_in_seconds{bound="estimate"})'
    return (
        listing(
            "Capacity",
            "What each has, and what it needs once all the advice is applied. A row that is stale "
            "holds the last figures known. An empty cell is not known.",
            ["cluster"],
            [],
            [
                Column("stale", "min by (cluster) (@sampling_stale)", "bool_yes_no"),
                Column("brokers", "@brokers"),
                Column("brokers needed", "@cluster_recommended_brokers"),
                Column("partitions", total("@topic_partitions")),
                Column("to add", total("clamp_min(@topic_partition_drift, 0)")),
                Column("replicas", "@cluster_replicas"),
                Column("replicas after", "@cluster_recommended_replicas"),
                Column(
                    "fullest broker's budget used",
                    "@broker_recommended_replicas / on (job, instance) group_left () "
                    "@broker_replica_budget",
                    "percentunit",
                ),
                Column("fullest disk", fullest_disk, "percentunit"),
                Column("next shortage in", forecast, "s"),
            ],
        )
        .override_by_name("cluster", [link_to("capacity")])
        .height(6)
    )


def savings() -> list[table.Panel]:
    def spare(what: str, kind: str) -> Column:
        # With nothing to spare, only the owners' total has a series: 0.
        nothing = f"max by (cluster) (@owner_spare_{what})"
        return Column(f"spare {what}", f"{total(f'@{kind}_spare_{what}')} or {nothing}")

    return [
        listing(
            "What can be saved",
            "Only what the evidence supports. Fewer partitions take a new topic.",
            ["cluster"],
            [],
            [
                spare("partitions", "topic"),
                Column("of partitions", total("@topic_partitions")),
                spare("consumers", "group"),
                Column("of consumers", total("@group_members")),
            ],
        ),
        listing(
            "What each owner can save",
            "The row without an owner is for the rest. partwise's own page names each topic and "
            "group.",
            ["cluster", "owner"],
            [],
            [
                Column("spare partitions", "@owner_spare_partitions"),
                Column("spare consumers", "@owner_spare_consumers"),
            ],
        ),
    ]


def history() -> list[timeseries.Panel]:
    topics = "count by (worst) (max by (cluster, topic, worst) (@topic_worst))"
    return [
        chart(
            "Topics by the worst thing about them",
            "How the fleet's health has moved.",
            "locale",
            {"{{worst}}": topics},
        ),
        chart(
            "Time that a sample takes",
            "partwise's own health. A sample that overruns the interval delays the next.",
            "s",
            {
                "{{cluster}}": "@sample_duration_seconds",
                "{{cluster}} interval": "@sample_interval_seconds",
            },
        ),
    ]


def build() -> Dashboard:
    about = "All clusters at once: what needs attention, their capacity, and what can be saved."
    fleet = board("fleet", about, "6h", many_clusters=True)
    for count in counts():
        fleet.with_panel(count.span(3))
    for problem in problems():
        fleet.with_panel(problem)
    fleet.with_row(Row("Capacity and savings")).with_panel(capacity())
    for saving in savings():
        fleet.with_panel(saving.span(12).height(7))
    fleet.with_row(Row("History"))
    for line in history():
        fleet.with_panel(line)
    return fleet
