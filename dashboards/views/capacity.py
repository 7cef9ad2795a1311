"""The dashboard of one cluster's capacity."""

from grafana_foundation_sdk.builders.dashboard import Dashboard, Row

from .panels import Column, board, chart, figure, listing
from .queries import BY_GROUP, BY_TOPIC, RATE, with_owner


def build() -> Dashboard:
    forecast = '@topic_under_partitioned_in_seconds{bound="%s"}'
    return (
        board("capacity", "What to change by when, and whether the brokers can take it.", "7d")
        .with_panel(figure("Brokers", "Those that are down included.", "max(@brokers)"))
        .with_panel(
            figure(
                "Brokers needed",
                "The fewest that keep within the budget once all the advice is applied.",
                "max(@cluster_recommended_brokers)",
            )
        )
        .with_panel(figure("Replicas", "In all topics.", "max(@cluster_replicas)"))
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
