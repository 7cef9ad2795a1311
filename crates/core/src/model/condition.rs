//! Whatever can be the matter with a group, a topic or the cluster, and what each thing means.
//!
//! To add a condition:
//!
//! 1. Give it a variant of [`Condition`] and a row in [`ConditionKind::about`]. A new remedy is a variant
//!    of [`ActionKind`], also in this file, and each method of that says what it means.
//! 2. Find it in `advice/assess`: with a function and its entry in `RULES` in `behaviour.rs` for a group,
//!    in `usage.rs` for a topic, and in `cluster/mod.rs` for the cluster. A group's rules run for each topic
//!    that it reads. `idle_members` shows how to say a thing only once.
//! 3. Word it in `advice/wording/conditions.rs`: what is the matter, and with `todo` what to do.
//!
//! Its finding, action, metric, filter and acceptance follow from those. Test it with a `Story` in
//! `advice/tests`, and give it a row in docs/statuses.md.

use serde::{Deserialize, Serialize};

use super::capacity::{Check, Urgency};
use super::concern::{Concern, Trouble};
use super::evidence::{
    Behind, Contradiction, FillingDisk, Overrun, Portion, Risk, SharedLimit, Skew, Slowdown,
    Spread, Standstill,
};
use super::facts::Hindrance;
use super::more_consumers::SlowMember;
use super::review::Status;
use super::time::Seconds;
use super::verdict::{Missed, Skipped};
use super::{BrokerId, Name};

/// One thing that is the matter, with the evidence for it. The order is that of the findings in a review,
/// and of several causes of a group's trouble the first is the one that is named.
#[derive(Debug, Clone, PartialEq, strum::EnumDiscriminants)]
#[strum_discriminants(
    name(ConditionKind),
    derive(PartialOrd, Ord, Hash, Serialize, Deserialize),
    derive(strum::Display, strum::IntoStaticStr, strum::VariantArray),
    serde(rename_all = "snake_case"),
    strum(serialize_all = "snake_case", const_into_str)
)]
pub enum Condition {
    // Harm that is being done now.
    /// `is_over` says that the group has moved past what it lost.
    DataLost {
        messages: u64,
        is_over: bool,
    },
    RetentionRisk(Box<Risk>),
    /// Messages came to new partitions before the group had them.
    MissesNewPartitions(Box<Missed>),
    OfflinePartitions(Portion),
    BelowMinInSync(Portion),
    /// Brokers before Kafka 3.7 ask for the minimum even of a topic that has fewer replicas.
    TooFewReplicas {
        replicas: u32,
        minimum: u32,
    },
    /// Internal or excluded topics have partitions without a leader.
    OtherTopicsOffline {
        topics: Box<[Name]>,
    },
    Stalled(Box<Standstill>),
    MaxLagExceeded {
        behind: Behind,
        promised: Seconds,
    },
    /// A group that has promised nothing is further behind than a service should be.
    FarBehind(Behind),

    // Why a group does not keep up.
    /// It is away for longer than can be explained, but too little is known of it to call that a stall.
    MayHaveStopped {
        away: Seconds,
    },
    OpenTransaction {
        partition: u32,
    },
    NeverCommits,
    CommitBeyondEnd {
        partitions: Box<[u32]>,
    },
    UnownedPartitions {
        partitions: Box<[u32]>,
    },
    Rebalancing {
        seconds: Seconds,
    },
    DownstreamLimit(Box<SharedLimit>),
    SlowMember(Box<SlowMember>),
    /// A share group has acknowledged nothing for this long, more than once.
    Redelivery {
        silence: Seconds,
    },
    ConsumerSlowed(Box<Slowdown>),
    UnderPartitioned,
    NeedsConsumers,
    Skewed(Box<Skew>),
    OffsetsRewound {
        messages: u64,
    },
    Lagging,

    // Doubts, and room to spare.
    Unproven,
    LikelyShort,
    /// Its messages are too quick to be timed while it keeps up, so it could be near its limit.
    TooQuickToTime,
    Outgrowing,
    Idle,
    OverPartitioned,

    // What else there is to know of a group.
    OffsetsSkipped {
        messages: u64,
        /// Where that happened, unless the offsets just leapt to the end.
        on_new_partitions: Option<Box<Skipped>>,
    },
    NotRunning {
        away: Seconds,
        is_job: bool,
    },
    LeftTopic,
    Abandoned {
        successor: Option<Name>,
    },
    UnknownWorkers,
    ConfiguredTimeDisagrees {
        declared: Seconds,
        measured: Contradiction,
    },
    ClientMetricDropped {
        why: Box<str>,
    },
    IdleMembers {
        idle: u32,
        members: u32,
        partitions: u32,
    },

    // How a topic is used.
    HotPartition {
        partition: usize,
        share: f64,
        even_shares: f64,
    },
    Unread {
        rate: f64,
    },
    Misnamed {
        pattern: Name,
    },
    TopicSwarm {
        family: Name,
        topics: usize,
        replicas: u64,
    },

    // The brokers.
    BrokerDown {
        brokers: Box<[BrokerId]>,
    },
    DiskFilling(Box<FillingDisk>),
    OverBudget(Box<Overrun>),
    UnderReplicated(Portion),
    OtherTopicsUnderReplicated {
        topics: Box<[Name]>,
    },
    AtMinInSync(Portion),
    SingleReplica,
    StopsOnBrokerLoss {
        brokers: Box<[BrokerId]>,
    },
    NonPreferredLeaders(Portion),
    UnevenSpread {
        partitions: u32,
        brokers: u32,
    },
    UnevenReplicas(Box<Spread>),
    UnevenLeaders(Box<Spread>),
    UnevenTraffic(Box<Spread>),
    NoCloseWatches {
        hindrance: Hindrance,
        round_trip: Seconds,
    },
}

impl Condition {
    pub fn kind(&self) -> ConditionKind {
        self.into()
    }

    pub fn about(&self) -> About {
        self.kind().about()
    }
}

/// What a kind of condition means.
#[derive(Debug, Clone, Copy)]
pub struct About {
    /// How bad it is. This is also the name by which users filter, gate and accept it.
    pub severity: Concern,
    /// It is listed among the findings, unless it is the topic's status.
    pub is_finding: bool,
    /// It can be the cause of a group's lag, which alerts quote.
    pub is_cause: bool,
    /// The conditions that are only to be expected along with it.
    pub explains: &'static [ConditionKind],
    /// What is usually done about it.
    pub remedy: Option<ActionKind>,
    /// The row of the topic's checklist that then needs attention.
    pub check: Option<Check>,
}

impl ConditionKind {
    #[rustfmt::skip]
    pub fn about(self) -> About {
        use ActionKind as Do;
        use ConditionKind::*;
        let graded = |severity: Concern| About { severity, is_finding: true, is_cause: false, explains: &[], remedy: None, check: None };
        let trouble = |trouble: Trouble| graded(trouble.into());
        let status = |status: Status| graded(status.into());
        let finding = graded(Concern::Finding(self));
        match self {
            DataLost | RetentionRisk => trouble(Trouble::LosingData).remedy(Do::SaveData).check(Check::Retention),
            MissesNewPartitions => trouble(Trouble::LosingData).unlisted().cause().remedy(Do::ReadNewPartitions),
            OfflinePartitions => trouble(Trouble::Unavailable).remedy(Do::RestoreBrokers).check(Check::Spread),
            BelowMinInSync | OtherTopicsOffline => trouble(Trouble::Unavailable).remedy(Do::RestoreBrokers),
            TooFewReplicas => trouble(Trouble::Unavailable).remedy(Do::LowerMinInSync).check(Check::Spread),
            Stalled => trouble(Trouble::Stalled).cause().explains(&[MaxLagExceeded, FarBehind]).remedy(Do::RestartConsumer).check(Check::Parallelism),
            MaxLagExceeded => trouble(Trouble::FarBehind).remedy(Do::CatchUp).check(Check::Parallelism),
            FarBehind => trouble(Trouble::FarBehind).unlisted().remedy(Do::CatchUp).check(Check::Parallelism),

            UnderPartitioned => status(Status::UnderPartitioned).unlisted().cause().explains(&[Lagging, FarBehind]).remedy(Do::AddPartitions).check(Check::Parallelism),
            NeedsConsumers => status(Status::NeedsConsumers).cause().explains(&[Lagging, FarBehind]).remedy(Do::AddConsumers).check(Check::Parallelism),
            Skewed => status(Status::Skewed).cause().explains(&[Lagging, FarBehind, HotPartition]).remedy(Do::FixSkew).check(Check::HotKeys),
            Lagging => status(Status::Lagging).explains(&[FarBehind]).remedy(Do::InvestigateLag).check(Check::Parallelism),
            Unproven => status(Status::Unproven).remedy(Do::LoadTest),
            Idle => status(Status::Idle).unlisted().remedy(Do::Retire).check(Check::Overhead),
            OverPartitioned => status(Status::OverPartitioned).unlisted().remedy(Do::Shrink).check(Check::Overhead),
            LikelyShort => graded(Concern::LikelyShort).unlisted().remedy(Do::ConfirmShortage),
            Outgrowing => graded(Concern::Outgrowing).unlisted().remedy(Do::PlanPartitions),

            MayHaveStopped => finding.cause(),
            OpenTransaction | NeverCommits | CommitBeyondEnd | UnownedPartitions => finding.cause(),
            Rebalancing | OffsetsRewound => finding.cause(),
            DownstreamLimit => finding.cause().explains(&[Lagging, FarBehind]).remedy(Do::RaiseLimit).check(Check::Parallelism),
            SlowMember => finding.cause().explains(&[Lagging, FarBehind]).remedy(Do::ReplaceMember).check(Check::Parallelism),
            Redelivery => finding.cause().explains(&[Lagging, FarBehind]).remedy(Do::ShortenPolls).check(Check::Parallelism),
            ConsumerSlowed => finding.cause().explains(&[Lagging]).remedy(Do::RollBack),
            OffsetsSkipped | NotRunning | LeftTopic | Abandoned | UnknownWorkers => finding,
            ConfiguredTimeDisagrees | ClientMetricDropped => finding,
            TooQuickToTime => finding.remedy(Do::LoadTest),
            IdleMembers => finding.check(Check::Parallelism),

            HotPartition => finding.check(Check::HotKeys),
            Unread => finding.check(Check::Overhead),
            Misnamed | TopicSwarm => finding,

            BrokerDown => finding.remedy(Do::RestoreBrokers),
            DiskFilling => finding.remedy(Do::AddDisk),
            OverBudget => finding.remedy(Do::AddBrokers),
            UnderReplicated | UnevenSpread => finding.check(Check::Spread),
            SingleReplica => finding.explains(&[StopsOnBrokerLoss]),
            StopsOnBrokerLoss => finding.remedy(Do::RaiseReplication).check(Check::Spread),
            NonPreferredLeaders => finding.remedy(Do::ElectLeaders).check(Check::Spread),
            UnevenReplicas | UnevenLeaders | UnevenTraffic => finding.remedy(Do::Reassign),
            AtMinInSync | OtherTopicsUnderReplicated | NoCloseWatches => finding,
        }
    }

    pub fn explains(self, other: ConditionKind) -> bool {
        self.about().explains.contains(&other)
    }
}

impl About {
    fn unlisted(self) -> About {
        About { is_finding: false, ..self }
    }

    fn cause(self) -> About {
        About { is_cause: true, ..self }
    }

    fn explains(self, explains: &'static [ConditionKind]) -> About {
        About { explains, ..self }
    }

    fn remedy(self, remedy: ActionKind) -> About {
        About { remedy: Some(remedy), ..self }
    }

    fn check(self, check: Check) -> About {
        About { check: Some(check), ..self }
    }
}

/// A kind of remedy. Actions of the same urgency are listed in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum ActionKind {
    RestoreBrokers,
    LowerMinInSync,
    SaveData,
    ReadNewPartitions,
    RestartConsumer,
    CatchUp,
    RollBack,
    ReplaceMember,
    ShortenPolls,
    RaiseLimit,
    AddPartitions,
    SpeedUp,
    AddConsumers,
    FixSkew,
    InvestigateLag,
    ConfirmShortage,
    AddDisk,
    AddBrokers,
    PlanPartitions,
    LoadTest,
    RaiseReplication,
    Reassign,
    ElectLeaders,
    Shrink,
    Retire,
}

impl ActionKind {
    /// The usual urgency. A broken promise, or a disk that is nearly full, raises it.
    pub fn urgency(self) -> Urgency {
        use ActionKind::*;
        match self {
            RestoreBrokers | LowerMinInSync | SaveData | ReadNewPartitions | RestartConsumer => {
                Urgency::Now
            }
            CatchUp | AddPartitions | SpeedUp | AddConsumers | FixSkew | InvestigateLag
            | ConfirmShortage | AddDisk | AddBrokers | PlanPartitions | LoadTest => {
                Urgency::BeforePeak
            }
            RollBack | ReplaceMember | ShortenPolls | RaiseLimit => Urgency::BeforePeak,
            RaiseReplication | Reassign | ElectLeaders | Shrink | Retire => Urgency::Later,
        }
    }

    /// It rests on a topic's traffic and its groups' pace, which say nothing while clients are being
    /// stopped and started for a change.
    pub fn needs_running_clients(self) -> bool {
        use ActionKind::*;
        matches!(
            self,
            AddPartitions
                | PlanPartitions
                | AddConsumers
                | ReadNewPartitions
                | FixSkew
                | InvestigateLag
                | ConfirmShortage
                | LoadTest
        )
    }

    /// It is for whoever runs the brokers, so it is listed once, however many topics call for it.
    pub fn is_for_the_cluster(self) -> bool {
        use ActionKind::*;
        matches!(
            self,
            RestoreBrokers | AddDisk | AddBrokers | RaiseReplication | Reassign | ElectLeaders
        )
    }
}
