//! Finds out what limits a group, and so what more consumers would do.
//!
//! A processing time says what one worker does beside the present others. Whether a further one would
//! do as much can only be seen by holding workers against each other:
//!
//! | Module | Compares | Shows |
//! |---|---|---|
//! | [`curve`] | Two counts of workers | That more do more, or that they share a limit |
//! | [`fixed_sum`] | The same workers, from minute to minute | A quota or a rate limit |
//! | [`slow_member`] | One worker with the others | A member that is sick or throttled |
//! | [`redelivery`] | A share group's silences with its locks | Work that is done twice |
//! | [`side_by_side`] | The partitions of one member | That it is several workers |
//!
//! Most go by the workers' [`stint`]s. A limit that has not been reached can't be seen.

pub mod curve;
mod fixed_sum;
mod redelivery;
pub mod side_by_side;
mod slow_member;
pub mod split;
pub mod stint;

use self::curve::Curve;
pub use self::fixed_sum::Cap;
use self::fixed_sum::FixedSum;
use self::redelivery::Redelivery;
use super::interval::Work;
use super::measured::{Kind, Measured};
use super::params::limit::{KNOWN_SHARE, LIFE, OUTDONE};
use super::worker::Worker;
use crate::history::group::GroupRead;
use crate::model::bounds::Bounds;
use crate::model::more_consumers::{Bottleneck, MoreConsumers, SlowMember};

#[derive(Debug, Default)]
pub struct Limits {
    pub curve: Curve,
    pub cap: Option<Cap>,
    pub fixed_sum: FixedSum,
    pub redelivery: Redelivery,
    pub slow_member: Option<Box<SlowMember>>,
}

impl Limits {
    pub fn learn(&mut self, read: &GroupRead, workers: &[Worker]) {
        self.fixed_sum.learn(
            read.now,
            read.gap.is_some() && !read.members_changed,
            workers,
            &mut self.cap,
        );
        if read.history.is_share_group() {
            self.redelivery.learn(read, workers);
        }
        self.slow_member = slow_member::find(read, workers, self.slow_member.take());
        if self.slow_member.is_none()
            && self.redelivery.longest_silence().is_none()
            && let Some((measured, mix)) = at_the_limit(read, workers)
        {
            self.curve.add(measured, &mix);
        }
        self.curve.forget_before(read.now - LIFE);
        self.cap.take_if(|cap| read.now - cap.seen > LIFE);
        let ceiling = self.more_consumers(u32::MAX).bottleneck().and_then(Bottleneck::ceiling);
        if ceiling.is_some_and(|ceiling| sustained_throughput(read, workers) > ceiling * OUTDONE) {
            // The limit has been lifted.
            self.curve = Curve::default();
            self.cap = None;
        }
    }

    pub fn more_consumers(&self, workers: u32) -> MoreConsumers {
        if let Some(silence) = self.redelivery.longest_silence() {
            MoreConsumers::DoNotHelp(Bottleneck::Redelivery { silence })
        } else if let Some(Cap { messages_per_second, .. }) = self.cap {
            MoreConsumers::DoNotHelp(Bottleneck::Capped { messages_per_second })
        } else if let Some(slow) = &self.slow_member {
            MoreConsumers::DoNotHelp(Bottleneck::SlowMember(slow.clone()))
        } else {
            self.curve.beyond(workers)
        }
    }
}

/// The least that the group has got through, in messages a second, over the last window.
fn sustained_throughput(read: &GroupRead, workers: &[Worker]) -> f64 {
    if read.now - read.history.reassigned < read.context.window {
        return 0.0;
    }
    workers.iter().filter_map(|worker| worker.throughput(read)).map(Bounds::least).sum()
}

/// The time for a message with the present count of workers, and the mix of topics that it holds for.
fn at_the_limit(read: &GroupRead, workers: &[Worker]) -> Option<(Measured, Work)> {
    let stints: Vec<_> = workers.iter().filter_map(Worker::telling_stint).collect();
    let worker_count = stints.first()?.span.worker_count;
    if !busy_ones_are_typical(workers, worker_count) || !is_known(read, workers) {
        return None;
    }
    let mut mix = Work::default();
    stints.iter().for_each(|stint| mix.add_all(&stint.span.work, 1.0));
    let each = stint::pace_of_one(&stints);
    // A limit may be shared out unevenly, so that the workers that keep up do more than the busy ones.
    let all = workers.iter().filter_map(|worker| worker.throughput(read));
    let mean = all.map(Bounds::likely_or_least).sum::<f64>() / f64::from(worker_count);
    let bounds = each.times((mean / each.likely_or_least()).max(1.0)).inverse();
    Some((Measured { kind: Kind::Backlog, bounds, time: read.now, worker_count }, mix))
}

/// A few busy workers might only be the slowest, unless they are those with the most partitions.
fn busy_ones_are_typical(workers: &[Worker], worker_count: u32) -> bool {
    let is_busy = |worker: &&Worker| worker.telling_stint().is_some();
    let partitions = |worker: &Worker| worker.id.partitions().count();
    let most = workers.iter().map(partitions).max();
    let busy: u32 = workers.iter().filter(is_busy).map(|worker| worker.id.threads).sum();
    2 * busy >= worker_count
        || workers.iter().filter(|it| Some(partitions(it)) == most).all(|it| is_busy(&it))
}

/// Whether the throughput of nearly every worker is known. A limit may starve some, and the others then
/// look fast.
fn is_known(read: &GroupRead, workers: &[Worker]) -> bool {
    let known = workers.iter().filter(|worker| worker.throughput(read).is_some()).count();
    known as f64 >= KNOWN_SHARE * workers.len() as f64
}
