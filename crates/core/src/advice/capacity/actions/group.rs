//! What a group's owner should do about it, on one topic.

use super::cure::{Cure, needs};
use super::partitions::why_no_more;
use crate::advice::capacity::cautions::is_streams_internal;
use crate::model::capacity::{Action, ActionKind as Do, Urgency};
use crate::model::concern::Trouble;
use crate::model::facts::SubscriptionFacts;
use crate::model::finding::{Finding, FindingKind as Kind};
use crate::model::review::{GroupReview, Headroom, Status, TopicReview};
use crate::model::units::{counted, duration};

/// One group on one topic.
pub struct Reader<'a> {
    pub topic: &'a TopicReview,
    pub review: &'a GroupReview,
    pub facts: &'a SubscriptionFacts,
    /// The topic's findings about this group.
    pub findings: &'a [&'a Finding],
    /// The action that grows the topic speaks of this group.
    pub is_grown_for: bool,
    /// The command that raises the topic's retention, unless a tool owns the topic.
    pub raise_retention: Option<&'a str>,
}

impl Reader<'_> {
    pub fn actions(&self) -> Vec<Action> {
        let mut actions: Vec<Action> =
            self.findings.iter().filter_map(|it| self.save_data(it)).collect();
        if self.review.stalled {
            let summary = format!("Get {} moving again", self.review.group);
            let reason = [Kind::Stalled, Kind::Rebalancing].map(|kind| self.found(kind));
            let reason = reason.into_iter().flatten().collect::<Vec<_>>().join(" ");
            actions
                .push(Action { reason: Some(reason), ..Action::new(Do::RestartConsumer, summary) });
        } else {
            let cure = self.for_status();
            // Without a promise, the cure for the cause is all that there is to say.
            let has_cure =
                self.review.status <= Status::Lagging && (cure.is_some() || self.is_grown_for);
            let is_told = self.review.max_lag_seconds.is_none() && has_cure;
            actions.extend(self.catch_up().filter(|_| !is_told));
            actions.extend(cure);
        }
        let is_urgent = self.found(Kind::MaxLagExceeded).is_some();
        for action in &mut actions {
            action.group = Some(self.review.group.clone());
            action.reason.get_or_insert_with(|| self.review.explanation.clone());
            if is_urgent && action.kind == Do::CatchUp {
                action.urgency = Urgency::Now;
            }
        }
        actions
    }

    fn found(&self, kind: Kind) -> Option<&str> {
        self.findings.iter().find(|found| found.kind == kind).map(|found| &*found.message)
    }

    fn save_data(&self, finding: &Finding) -> Option<Action> {
        let name = &self.review.group;
        let losses = &self.topic.capacity.data_loss;
        let by_expiry = losses.iter().any(|loss| loss.group == *name && loss.by_expiry);
        let summary = match finding.kind {
            Kind::RetentionRisk if by_expiry => {
                format!("Start {name} before Kafka forgets its offsets")
            }
            Kind::RetentionRisk => format!("Raise the retention, or get {name} caught up"),
            Kind::DataLost => format!("Raise the retention, and recover what {name} missed"),
            _ => return None,
        };
        let command = self.raise_retention.filter(|_| !by_expiry).map(str::to_owned);
        let reason = Some(finding.message.clone());
        Some(Action { reason, command, ..Action::new(Do::SaveData, summary) })
    }

    fn catch_up(&self) -> Option<Action> {
        let (group, name) = (self.review, &self.review.group);
        let age = group.lag_seconds.filter(|_| group.troubles.contains(&Trouble::FarBehind))?;
        let least = if group.lag_seconds_at_least { "at least " } else { "" };
        let behind = format!("{name} is {least}{} behind.", duration(age));
        let behind = self.found(Kind::MaxLagExceeded).unwrap_or(&behind);
        let left = group.catch_up_seconds.filter(|seconds| *seconds > 0.0).map(duration);
        let summary = match (group.max_lag_seconds, &left) {
            (Some(promised), _) => format!("Get {name} back within {}", duration(promised)),
            (None, Some(left)) => format!("Check that {name} can take {left} to catch up"),
            (None, None) => format!("Find out why {name} stays behind"),
        };
        let mut reason = format!("{behind} {}", group.cause.as_deref().unwrap_or_default());
        reason.extend(left.map(|left| format!(" At this pace it catches up in {left}.")));
        if self.topic.status == Status::UnderPartitioned {
            reason += " New partitions would not shorten this backlog.";
        } else if group.max_lag_seconds.is_none() {
            reason += " If that is normal for it, give it a max_lag.";
        }
        Some(Action { reason: Some(reason), ..Action::new(Do::CatchUp, summary) })
    }

    fn for_status(&self) -> Option<Action> {
        let (group, name) = (self.review, &self.review.group);
        let grows = self.topic.recommended > Some(self.topic.partitions);
        let is_draining = self.facts.catch_up.is_some() && !self.facts.lag_grows;
        Some(match group.status {
            Status::UnderPartitioned if self.is_grown_for => return None,
            Status::UnderPartitioned if group.sizes && grows => {
                let count =
                    group.recommended_consumers.filter(|count| *count > group.consumers())?;
                let summary = format!("{}. Run {count} once the topic has grown", needs(group));
                Action { what: group.status.into(), ..self.adding(summary) }
            }
            Status::UnderPartitioned => self.speed_up()?,
            Status::NeedsConsumers => self.add_consumers()?,
            Status::Skewed if group.skewed_by_key => self.spread_keys(),
            Status::Skewed => {
                Action::new(Do::FixSkew, format!("Even out the assignment of {name}"))
            }
            Status::Lagging if is_draining => return None,
            Status::Lagging if self.found(Kind::Rebalancing).is_some() => {
                Action::new(Do::InvestigateLag, format!("Find out why {name} keeps rebalancing"))
            }
            Status::Lagging => Action::new(Do::InvestigateLag, format!("Find out why {name} lags")),
            Status::Unproven | Status::Ok if group.headroom == Headroom::LikelyShort => self
                .load_test(
                    Do::ConfirmShortage,
                    format!("Confirm that {name} is short of headroom"),
                ),
            Status::Unproven => self.load_test(Do::LoadTest, format!("Load-test {name}")),
            _ => return None,
        })
    }

    fn adding(&self, summary: String) -> Action {
        let GroupReview { recommended_consumers: consumers, required_consumers, .. } = *self.review;
        Action { consumers, required_consumers, ..Action::new(Do::AddConsumers, summary) }
    }

    fn cure(&self, workers: f64) -> Option<Cure> {
        Cure::new(self.review.need.as_ref()?, workers, self.topic.sizing.as_ref()?)
    }

    fn add_consumers(&self) -> Option<Action> {
        let (group, running) = (self.review, self.review.consumers());
        let Some((required, count)) = group.required_consumers.zip(group.recommended_consumers)
        else {
            return Some(self.adding(format!("Add consumers to {}", group.group)));
        };
        if count <= running || required <= running {
            return None;
        }
        let (mut summary, mut reason) = (
            format!("{}. Run {count} in place of {running}", needs(group)),
            group.explanation.clone(),
        );
        if count > required {
            reason += &format!(
                " Partitions are handed out whole, so with fewer than {count} the busiest would lack headroom."
            );
        } else if count < required {
            reason += &format!(" The partitions have room for only {count}.");
        }
        // The busiest of today's consumers has this many even shares of the partitions.
        let partitions = self.topic.partitions;
        let sharing = f64::from(partitions) / f64::from(partitions.div_ceil(running.max(1)));
        let cure = self.cure(if running > partitions { running.into() } else { sharing });
        if let Some(cure) = &cure {
            summary += &format!(", or {}", cure.what);
            reason += &cure.sentence(&counted(running, "consumer"));
        }
        let processing_seconds = cure.map(|cure| cure.seconds);
        Some(Action { reason: Some(reason), processing_seconds, ..self.adding(summary) })
    }

    /// For a group that needs more partitions than the rules let it have.
    fn speed_up(&self) -> Option<Action> {
        let (group, partitions) = (self.review, self.topic.recommended?);
        let cure = self.cure(partitions.into())?;
        let or = if !group.sizes {
            "let it size the topic"
        } else if is_streams_internal(&self.topic.topic) {
            "give the application more partitions and reset it"
        } else {
            "allow the topic more partitions"
        };
        let capped = if group.sizes {
            format!(" {}", why_no_more(&self.topic.topic))
        } else {
            String::new()
        };
        let enough = cure.sentence(&counted(partitions, "partition"));
        Some(Action {
            reason: Some(format!("{}{capped}{enough}", group.explanation)),
            required_consumers: group.required_consumers,
            processing_seconds: Some(cure.seconds),
            ..Action::new(
                Do::SpeedUp,
                format!("Make {} faster: {}, or {or}", group.group, cure.what),
            )
        })
    }

    fn spread_keys(&self) -> Action {
        let (group, topic) = (self.review, self.topic);
        let hottest = topic.capacity.partition_shares.iter().copied().reduce(f32::max);
        let cure = hottest.and_then(|share| self.cure(1.0 / f64::from(share)));
        let mut summary = format!("Spread the keys that {} reads", group.group);
        summary.extend(cure.as_ref().map(|cure| format!(", or {}", cure.what)));
        let mut reason = group.explanation.clone();
        if let Some(count) = group.required_consumers.filter(|count| *count > topic.partitions) {
            reason += &format!(
                " Once they are spread it needs {count} consumers, so look at the advice again then."
            );
        }
        let processing_seconds = cure.map(|cure| cure.seconds);
        Action { reason: Some(reason), processing_seconds, ..Action::new(Do::FixSkew, summary) }
    }

    fn load_test(&self, kind: Do, what: String) -> Action {
        let test = self.review.load_test;
        let stop_seconds = test.map(|test| test.stop);
        let when = if self.review.troubles.contains(&Trouble::FarBehind) {
            " once this backlog is gone"
        } else if test.is_some_and(|test| test.at_peak) {
            " at its peak"
        } else {
            ""
        };
        let how = stop_seconds
            .map(|stop| format!("{when}: stop it for {} and let it catch up", duration(stop)));
        let summary = format!("{what}{}, or declare its processing time", how.unwrap_or_default());
        Action { stop_seconds, ..Action::new(kind, summary) }
    }
}
