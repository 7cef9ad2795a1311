//! Estimates the *processing time* C of a message: the seconds that one worker spends on it.
//!
//! # The model
//!
//! A *worker* handles one message at a time, from the partitions that it is assigned. Mostly it is a
//! member of the group. A topic that gets T messages a second keeps T × C workers busy (Little's
//! Law), and each needs a partition of its own: that is why C sizes a topic.
//!
//! Only committed and end offsets can be seen. They say how many messages were done, but not for how
//! much of the time the worker was idle. Each kind of evidence is one way around that:
//!
//! | Module | Sees | Gives |
//! |---|---|---|
//! | [`throughput`] | n messages done within s seconds | C ≤ s / n |
//! | [`backlog`] | Messages waiting throughout a span, so no idle time | C, with both bounds |
//! | [`restart`] | n messages done between two commits of members that have just come back | C ≤ s / n |
//! | [`probe`] | The short queue at each commit, in reads a fraction of a second apart | C, if the worker is over half busy |
//! | [`client`] | The application's own busy time, for n messages | C ≤ busy / n, and C where a poll has no overhead |
//!
//! A poll has an overhead, which its messages share. C is the time at full polls, because that is what a
//! worker at its limit has.
//!
//! # What it assumes
//!
//! - A worker that has messages waiting works on them, unless it has never been seen without that
//!   many: then it may be waiting on purpose, and nothing is concluded.
//! - A commit says where the worker stood at some moment since the commit before.
//! - The workers of a group are equally fast, and times vary from message to message no more than
//!   exponential ones do. The bounds allow for that much chance.
//! - Offsets are messages. Transaction markers and compacted gaps inflate T and deflate C alike.
//! - A time holds until newer evidence contradicts it. It may change whenever a member is replaced.
//!
//! Where an assumption is in doubt, the bounds widen or the lower one is left out, because only a
//! lower bound can lead to advice that can't be undone.
//!
//! # The parts
//!
//! [`assign`] finds a group's workers. [`commits`] reads their commits from the samples, and
//! [`worker`] shows those to the first two kinds of evidence. [`reads`] and [`probes`] do the same
//! with probes, for the next two. [`group`] hands each resulting [`Measured`](measured::Measured) to
//! its [`subscription`], which keeps the latest of each kind. [`past`] adds what an import measured,
//! but only where that fills a blank. [`combine`] says what they come to, [`change`] compares that
//! with the past, and [`belief`] gives the answer. The model's thresholds are in [`params`]; the
//! search that fits a probe has its own tuning.
//!
//! [`limit`] says what more workers would do. [`deploys`] and [`record`] keep what a message took when.
//!
//! # Adding a kind of evidence
//!
//! 1. Write a module beside the five above, which imports none of them and yields a `Measured`. Put
//!    its thresholds in `params`.
//! 2. Add a variant to [`Kind`](measured::Kind), with the `Basis` that users see (in
//!    `model/facts.rs`), and the same variant to `state/v2.rs` and `state/convert.rs`. Say in
//!    `Kind`'s methods whether it rests on a model, pools, or may overrule a measurement. Its place among the variants
//!    decides between pieces from the same instant.
//! 3. Feed it in `worker` if it follows samples, in `probes` if it needs probes, or else in `group`. The
//!    first two return their results to `group`, which passes them to `GroupCost::add`. `combine` needs
//!    no change.

pub mod assign;
pub mod backlog;
pub mod belief;
pub mod change;
pub mod client;
mod combine;
mod commits;
pub mod deploys;
pub mod group;
pub mod interval;
pub mod limit;
pub mod measured;
pub mod params;
mod past;
mod probe;
mod probes;
mod reads;
pub mod record;
mod restart;
pub mod subscription;
mod throughput;
pub mod worker;

use std::collections::BTreeMap;

use self::group::{Backlogs, GroupCost};
use self::reads::PlacedProbe;
use crate::history::History;
use crate::history::group::{Activity, GroupRead};
use crate::model::Name;
use crate::model::client_metrics::ClientMetrics;
use crate::model::observation::Probe;

#[derive(Debug, Default)]
pub struct Estimator {
    /// Only groups that have, or once had, workers or client metrics.
    pub groups: BTreeMap<Name, GroupCost>,
    /// The fits of probes that the present sample has made.
    pub fits: usize,
}

impl Estimator {
    pub fn learn_group(&mut self, read: &GroupRead) -> Activity {
        self.learn(read, Backlogs::Measured)
    }

    /// For samples so far apart that a group may have stopped and started between two of them.
    pub fn learn_group_coarsely(&mut self, read: &GroupRead) -> Activity {
        self.learn(read, Backlogs::Ignored)
    }

    /// Keeps the processing times, and begins to follow each group anew.
    pub fn forget_workers(&mut self) {
        for group in self.groups.values_mut() {
            group.workers.clear();
            group.assigned_by = None;
        }
    }

    fn learn(&mut self, read: &GroupRead, backlogs: Backlogs) -> Activity {
        if let Some(group) = self.groups.get_mut(read.name) {
            return group.learn(read, backlogs, &mut self.fits);
        }
        let mut group = GroupCost::default();
        let activity = group.learn(read, backlogs, &mut self.fits);
        if !group.workers.is_empty() {
            self.groups.insert(read.name.clone(), group);
        }
        activity
    }

    /// Slow brokers leave work waiting for no fault of the consumer, so a probe that was cut short is
    /// of no use.
    pub fn learn_probe(&mut self, probe: &Probe, history: &History) {
        if probe.cut_short {
            return;
        }
        let Some(cost) = self.groups.get_mut(&probe.group) else { return };
        cost.probes
            .hold(PlacedProbe { probe: probe.clone(), shift: history.clock.shift_at(probe.time) });
    }

    pub fn learn_client_metrics(&mut self, metrics: &ClientMetrics, history: &History) {
        let end = history.clock.shift().to_history(metrics.time);
        for (name, readings) in
            metrics.groups.iter().filter(|(name, _)| history.groups.contains_key(*name))
        {
            let client =
                self.groups.entry(name.clone()).or_default().client.get_or_insert_default();
            client.hold(end, metrics.seconds, readings.clone());
        }
    }

    /// Forgets the groups that the history has forgotten, and what is past the probes' budget of memory.
    pub fn end_sample(&mut self, history: &History) {
        self.fits = 0;
        self.groups.retain(|name, _| history.groups.contains_key(name));
        probes::keep_to_budget(
            self.groups.values_mut().map(|it| &mut it.probes),
            history.clock.now,
        );
    }
}
