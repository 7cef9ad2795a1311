//! The steps of a remedy. A program can follow them by their fields, without reading the sentences.

use serde::{Deserialize, Serialize};

use super::concern::Concern;
use super::time::Seconds;
use super::{BrokerId, Name};

/// One thing to do, and the condition that ends it. Steps are done in order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Step {
    pub kind: StepKind,
    pub state: StepState,
    /// What to do, in a line.
    pub summary: String,
    /// Why, and what to mind.
    pub detail: Option<String>,
    /// Who does it: the owner of the group, or else of the topic.
    pub owner: Option<String>,
    pub topics: Vec<Name>,
    pub group: Option<Name>,
    /// The count that the topics are to have.
    pub partitions: Option<u32>,
    /// The members that the group is to have.
    pub consumers: Option<u32>,
    /// Topics that new ones replace: what to copy, or what a client must switch to as it starts.
    pub moves: Vec<Move>,
    /// Each instance of the Streams application must delete its local state before it starts.
    pub clear_state: bool,
    /// The group must use an assignor that balances over all its topics, which the range assignor does not.
    pub balance_topics: bool,
    /// A shell command that does it.
    pub command: Option<String>,
    /// The lines to change instead, where Strimzi or Terraform owns the topic.
    pub change: Option<String>,
    /// The command to run in place of `change`, should the topic turn out to have no such resource.
    pub unmanaged_command: Option<String>,
    pub irreversible: bool,
    pub until: Until,
    /// A shell command that returns once `until` holds.
    pub wait: Option<String>,
}

impl Step {
    pub fn new(kind: StepKind, summary: impl Into<String>, until: Until) -> Step {
        Step {
            kind,
            state: StepState::Waiting,
            summary: summary.into(),
            detail: None,
            owner: None,
            topics: Vec::new(),
            group: None,
            partitions: None,
            consumers: None,
            moves: Vec::new(),
            clear_state: false,
            balance_topics: false,
            command: None,
            change: None,
            unmanaged_command: None,
            irreversible: false,
            until,
            wait: None,
        }
    }
}

/// A topic, and the new one that takes its place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Move {
    pub from: Name,
    pub to: Name,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::VariantArray)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StepKind {
    /// Stop everything that writes to `topics`.
    StopProducers,
    /// Start them as new processes, so that none goes by the old partition count.
    StartProducers,
    /// Let `group` read `topics` to their end. Run it, if it is not running.
    Drain,
    /// Shut down every member of `group` cleanly.
    StopGroup,
    /// Start `group`, with `consumers` members if that is given.
    StartGroup,
    /// Run `consumers` members of `group`, in place of those that it has.
    ScaleGroup,
    /// Add stand-ins to `group`, which hold partitions for a while and do nothing with them. It then has
    /// `consumers` members.
    HoldPartitions,
    /// Stop `group` and start it again.
    RestartGroup,
    /// Give `topics` so many `partitions`.
    GrowTopics,
    CreateTopic,
    /// Copy every record of each of `moves`, with its key, and let the producer choose the partition.
    CopyTopic,
    /// Write the latest value of each key of `topics` to the same topic again.
    RewriteKeys,
    /// Set the offsets of `group`, which has no members.
    SetOffsets,
    /// Delete `topics`, which the Streams application `group` made for itself.
    ResetStreams,
    SetRetention,
    /// Shut down the brokers that `until` names.
    StopBrokers,
    /// Run `command`, which has no kind of its own.
    Run,
    /// Do nothing until the condition holds.
    Wait,
    /// Work for a person, which only `summary` describes.
    Manual,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StepState {
    Done,
    /// A later step was taken without it.
    Skipped,
    /// The first that is not done.
    Next,
    Waiting,
}

/// A condition that partwise can see.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Until {
    /// The end offsets of the topics have stood still for so long.
    NoNewMessages { topics: Vec<Name>, seconds: Seconds },
    /// Messages arrive on one of the topics.
    NewMessages { topics: Vec<Name> },
    /// The group has committed the end of every partition of the topics.
    Drained { group: Name, topics: Vec<Name> },
    /// The group has had exactly so many members for so long. With 0, it has stopped.
    Members { group: Name, count: u32, seconds: Seconds },
    /// The group has `count` members and still lacks partitions, and more consumers have been seen to help
    /// it, or `seconds` with that count have shown nothing either way.
    NoBottleneck { group: Name, count: u32, seconds: Seconds },
    /// The group has at least so many members, which own every partition of the topics.
    Owned { group: Name, topics: Vec<Name>, members: u32 },
    /// The group is committing on one of the topics. It is for groups whose members can't be seen.
    Commits { group: Name, topics: Vec<Name> },
    /// Each of the topics has at least so many partitions.
    Partitions { topics: Vec<Name>, count: u32 },
    /// The group has an offset on each of these partitions.
    Committed { group: Name, topic: Name, partitions: Vec<u32> },
    /// The group is no longer known or suspected to have skipped messages of the topic.
    Rewound { group: Name, topic: Name },
    /// The topics' newest partitions hold messages, and no more have come for so long.
    Filled { topics: Vec<Name>, seconds: Seconds },
    /// None of the topics exists.
    Deleted { topics: Vec<Name> },
    /// The topic keeps at least so much, by each limit that is given.
    Retention { topic: Name, seconds: Option<Seconds>, bytes: Option<u64> },
    /// The latest change of the topic's partitions has settled, and has a verdict.
    Verdict { topic: Name },
    /// The review no longer says `what` of the group, or else of the topic, or else of the cluster.
    Cleared { topic: Option<Name>, group: Option<Name>, what: Concern },
    /// The partition has exactly these replicas, and no reassignment is under way in the cluster.
    Reassigned { topic: Name, partition: u32, replicas: Vec<BrokerId> },
    /// Every partition whose first replica is in sync is led by it.
    PreferredLeaders,
    /// The brokers hold no replica, of internal and excluded topics either.
    BrokersEmpty { brokers: Vec<BrokerId> },
    /// None of the brokers is up.
    BrokersStopped { brokers: Vec<BrokerId> },
}
