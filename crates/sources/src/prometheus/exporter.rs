//! The series in which each exporter keeps offsets, and its quirks.

pub struct Exporter {
    pub name: &'static str,
    /// The metric of the end offsets.
    pub end: &'static str,
    /// Further matchers that it needs.
    pub end_matchers: Option<&'static str>,
    /// The metric of the start offsets.
    pub start: Option<&'static str>,
    /// The metric whose value is a topic's number of partitions.
    pub partition_count: Option<&'static str>,
    /// The names of the labels.
    pub topic: &'static str,
    pub partition: &'static str,
    pub groups: Groups,
    pub brokers: Option<Brokers>,
    pub scope: Scope,
    /// It reads Kafka on a timer of its own, so that scrapes repeat its values.
    pub own_timer: bool,
}

pub struct Groups {
    /// The name of the label.
    pub group: &'static str,
    /// The best first.
    pub progress: &'static [Progress],
    /// Further matchers that those metrics need.
    pub matchers: Option<&'static str>,
    pub members: Members,
    /// What makes the exporter show each group on each partition, as the start of a sentence.
    pub setting: &'static str,
}

/// A metric that says how far a group has got.
#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    /// On each partition.
    Committed(&'static str),
    Lag(&'static str),
    /// Summed over a topic's partitions.
    TopicLag(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Members {
    /// The metrics, any of which counts a group's members.
    Counted(&'static [&'static str]),
    /// Each committed offset has the labels of the member that owns its partition.
    Labelled,
}

#[derive(Clone, Copy)]
pub enum Brokers {
    /// The metric whose value is their number.
    Counted(&'static str),
    /// A metric, and its label that differs for each of them.
    Labelled(&'static str, &'static str),
}

/// What one scrape target reports.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Cluster,
    /// The replicas on one broker.
    Broker,
}

/// The labels of [`Members::Labelled`].
pub const MEMBER_ID: &str = "consumer_id";
pub const CLIENT_ID: &str = "client_id";
pub const MEMBER_HOST: &str = "member_host";

const PLAIN: Exporter = Exporter {
    name: "",
    end: "",
    end_matchers: None,
    start: None,
    partition_count: None,
    topic: "topic",
    partition: "partition",
    groups: Groups {
        group: "",
        progress: &[],
        matchers: None,
        members: Members::Counted(&[]),
        setting: "",
    },
    brokers: None,
    scope: Scope::Cluster,
    own_timer: false,
};

const fn open_telemetry(
    end: &'static str,
    start: &'static str,
    progress: &'static [Progress],
) -> Exporter {
    let members = &["kafka_consumer_group_members", "kafka_consumer_group_members_ratio"];
    Exporter {
        name: "OpenTelemetry",
        end,
        start: Some(start),
        groups: Groups {
            group: "group",
            progress,
            matchers: None,
            members: Members::Counted(members),
            setting: "The receiver's `consumers` scraper",
        },
        brokers: Some(Brokers::Counted("kafka_brokers")),
        own_timer: true,
        ..PLAIN
    }
}

const fn broker_jmx(end: &'static str, end_matchers: Option<&'static str>) -> Exporter {
    let brokers = Some(Brokers::Labelled(end, "instance"));
    // Only MSK's brokers report lag.
    let groups = Groups {
        group: "groupId",
        progress: &[Progress::Lag("kafka_consumer_group_ConsumerLagMetrics_Value")],
        matchers: Some(r#"name="OffsetLag""#),
        members: Members::Counted(&[]),
        setting: "A lag exporter beside the brokers",
    };
    Exporter {
        name: "broker JMX",
        end,
        end_matchers,
        groups,
        brokers,
        scope: Scope::Broker,
        ..PLAIN
    }
}

/// Where several are there, the first is used.
pub static EXPORTERS: [Exporter; 10] = [
    Exporter {
        name: "kafka_exporter",
        end: "kafka_topic_partition_current_offset",
        start: Some("kafka_topic_partition_oldest_offset"),
        partition_count: Some("kafka_topic_partitions"),
        groups: Groups {
            group: "consumergroup",
            progress: &[
                Progress::Committed("kafka_consumergroup_current_offset"),
                Progress::Lag("kafka_consumergroup_lag"),
                Progress::TopicLag("kafka_consumergroup_lag_sum"),
            ],
            matchers: None,
            setting: "Keeping kafka_consumergroup_current_offset, for the groups in `--group.filter`,",
            members: Members::Counted(&["kafka_consumergroup_members"]),
        },
        brokers: Some(Brokers::Counted("kafka_brokers")),
        ..PLAIN
    },
    Exporter {
        name: "kminion",
        end: "kminion_kafka_topic_partition_high_water_mark",
        start: Some("kminion_kafka_topic_partition_low_water_mark"),
        topic: "topic_name",
        partition: "partition_id",
        groups: Groups {
            group: "group_id",
            progress: &[
                Progress::Lag("kminion_kafka_consumer_group_topic_partition_lag"),
                Progress::TopicLag("kminion_kafka_consumer_group_topic_lag"),
            ],
            matchers: None,
            setting: "kminion's `consumerGroups.granularity: partition`",
            members: Members::Counted(&["kminion_kafka_consumer_group_members"]),
        },
        brokers: Some(Brokers::Labelled("kminion_kafka_broker_info", "broker_id")),
        ..PLAIN
    },
    Exporter {
        name: "kafka-lag-exporter or klag-exporter",
        end: "kafka_partition_latest_offset",
        start: Some("kafka_partition_earliest_offset"),
        groups: Groups {
            group: "group",
            progress: &[
                Progress::Committed("kafka_consumergroup_group_offset"),
                Progress::Lag("kafka_consumergroup_group_lag"),
                Progress::TopicLag("kafka_consumergroup_group_topic_sum_lag"),
            ],
            matchers: None,
            setting: r#"klag-exporter's `granularity = "partition"`, or kafka-lag-exporter's whole `metric-whitelist`,"#,
            members: Members::Labelled,
        },
        own_timer: true,
        ..PLAIN
    },
    open_telemetry(
        "kafka_partition_current_offset",
        "kafka_partition_oldest_offset",
        &[
            Progress::Committed("kafka_consumer_group_offset"),
            Progress::Lag("kafka_consumer_group_lag"),
        ],
    ),
    open_telemetry(
        "kafka_partition_current_offset_ratio",
        "kafka_partition_oldest_offset_ratio",
        &[
            Progress::Committed("kafka_consumer_group_offset_ratio"),
            Progress::Lag("kafka_consumer_group_lag_ratio"),
        ],
    ),
    Exporter {
        name: "Redpanda",
        end: "redpanda_kafka_max_offset",
        // Its own logs, such as the controller's, are in other namespaces.
        end_matchers: Some(r#"redpanda_namespace=~"kafka|""#),
        topic: "redpanda_topic",
        partition: "redpanda_partition",
        groups: Groups {
            group: "redpanda_group",
            progress: &[Progress::Committed("redpanda_kafka_consumer_group_committed_offset")],
            matchers: None,
            setting: "`partition` in Redpanda's `enable_consumer_group_metrics`",
            members: Members::Counted(&["redpanda_kafka_consumer_group_consumers"]),
        },
        brokers: Some(Brokers::Counted("redpanda_cluster_brokers")),
        scope: Scope::Broker,
        ..PLAIN
    },
    broker_jmx("kafka_log_log_logendoffset", None),
    broker_jmx("kafka_log_Log_LogEndOffset", None),
    broker_jmx("kafka_log_Log_Value", Some(r#"name="LogEndOffset""#)),
    broker_jmx("kafka_log_log_value", Some(r#"name="LogEndOffset""#)),
];

impl Progress {
    pub fn metric(self) -> &'static str {
        let (Progress::Committed(metric) | Progress::Lag(metric) | Progress::TopicLag(metric)) =
            self;
        metric
    }
}

/// Where the groups' progress is read from. It may be another exporter than that of the end offsets.
#[derive(Clone, Copy)]
pub struct GroupSource {
    pub exporter: &'static Exporter,
    pub progress: Progress,
}

impl GroupSource {
    /// Every source, in the order of preference: that of the end offsets first.
    pub fn all(own: &'static Exporter) -> impl Iterator<Item = GroupSource> + Clone {
        [own].into_iter().chain(&EXPORTERS).flat_map(|exporter| {
            exporter.groups.progress.iter().map(move |&progress| GroupSource { exporter, progress })
        })
    }

    /// A sum of lag does not show which members are busy, so they are left out with it.
    pub fn members(self) -> Members {
        match self.progress {
            Progress::TopicLag(_) => Members::Counted(&[]),
            _ => self.exporter.groups.members,
        }
    }
}
