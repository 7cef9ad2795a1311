//! The series in which each exporter keeps offsets, and its quirks.

pub struct Exporter {
    pub name: &'static str,
    /// The metric of the end offsets.
    pub end: &'static str,
    /// Further matchers that it needs.
    pub end_matchers: Option<&'static str>,
    /// The metric of the start offsets.
    pub start: Option<&'static str>,
    /// The names of the labels.
    pub topic: &'static str,
    pub partition: &'static str,
    pub groups: Option<Groups>,
    pub brokers: Option<Brokers>,
    pub scope: Scope,
    /// It reads Kafka on a timer of its own, so that scrapes repeat its values.
    pub own_timer: bool,
}

pub struct Groups {
    /// The name of the label.
    pub group: &'static str,
    pub progress: Progress,
    pub members: Members,
}

/// The metric that says how far a group has got on each partition.
#[derive(Clone, Copy)]
pub enum Progress {
    Committed(&'static str),
    Lag(&'static str),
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
    topic: "topic",
    partition: "partition",
    groups: None,
    brokers: None,
    scope: Scope::Cluster,
    own_timer: false,
};

const fn open_telemetry([end, start, committed, brokers]: [&'static str; 4]) -> Exporter {
    let members = &["kafka_consumer_group_members", "kafka_consumer_group_members_ratio"];
    let (progress, members) = (Progress::Committed(committed), Members::Counted(members));
    Exporter {
        name: "OpenTelemetry",
        end,
        start: Some(start),
        groups: Some(Groups { group: "group", progress, members }),
        brokers: Some(Brokers::Counted(brokers)),
        own_timer: true,
        ..PLAIN
    }
}

const fn broker_jmx(end: &'static str, end_matchers: Option<&'static str>) -> Exporter {
    let brokers = Some(Brokers::Labelled(end, "instance"));
    Exporter { name: "broker JMX", end, end_matchers, brokers, scope: Scope::Broker, ..PLAIN }
}

/// Where several are there, the first is used.
pub static EXPORTERS: [Exporter; 10] = [
    Exporter {
        name: "kafka_exporter",
        end: "kafka_topic_partition_current_offset",
        start: Some("kafka_topic_partition_oldest_offset"),
        groups: Some(Groups {
            group: "consumergroup",
            progress: Progress::Committed("kafka_consumergroup_current_offset"),
            members: Members::Counted(&["kafka_consumergroup_members"]),
        }),
        brokers: Some(Brokers::Counted("kafka_brokers")),
        ..PLAIN
    },
    Exporter {
        name: "kminion",
        end: "kminion_kafka_topic_partition_high_water_mark",
        start: Some("kminion_kafka_topic_partition_low_water_mark"),
        topic: "topic_name",
        partition: "partition_id",
        groups: Some(Groups {
            group: "group_id",
            progress: Progress::Lag("kminion_kafka_consumer_group_topic_partition_lag"),
            members: Members::Counted(&["kminion_kafka_consumer_group_members"]),
        }),
        brokers: Some(Brokers::Labelled("kminion_kafka_broker_info", "broker_id")),
        ..PLAIN
    },
    Exporter {
        name: "kafka-lag-exporter or klag-exporter",
        end: "kafka_partition_latest_offset",
        start: Some("kafka_partition_earliest_offset"),
        groups: Some(Groups {
            group: "group",
            progress: Progress::Committed("kafka_consumergroup_group_offset"),
            members: Members::Labelled,
        }),
        own_timer: true,
        ..PLAIN
    },
    open_telemetry([
        "kafka_partition_current_offset",
        "kafka_partition_oldest_offset",
        "kafka_consumer_group_offset",
        "kafka_brokers",
    ]),
    open_telemetry([
        "kafka_partition_current_offset_ratio",
        "kafka_partition_oldest_offset_ratio",
        "kafka_consumer_group_offset_ratio",
        "kafka_brokers",
    ]),
    Exporter {
        name: "Redpanda",
        end: "redpanda_kafka_max_offset",
        // Its own logs, such as the controller's, are in other namespaces.
        end_matchers: Some(r#"redpanda_namespace=~"kafka|""#),
        topic: "redpanda_topic",
        partition: "redpanda_partition",
        groups: Some(Groups {
            group: "redpanda_group",
            progress: Progress::Committed("redpanda_kafka_consumer_group_committed_offset"),
            members: Members::Counted(&["redpanda_kafka_consumer_group_consumers"]),
        }),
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
        let (Progress::Committed(metric) | Progress::Lag(metric)) = self;
        metric
    }
}
