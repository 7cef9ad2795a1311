//! Tells one slow member from a slow group.

use crate::cost::params::limit::{MOST_SLOW_SHARE, SLOW_FOR, SLOW_MEMBER};
use crate::cost::worker::Worker;
use crate::history::group::GroupRead;
use crate::model::bounds::Bounds;
use crate::model::more_consumers::SlowMember;

/// `known` is the member that was found before. It stays named for as long as it is behind, unless
/// its own pace clears it.
pub fn find(
    read: &GroupRead,
    workers: &[Worker],
    known: Option<Box<SlowMember>>,
) -> Option<Box<SlowMember>> {
    if let Some(known) = known {
        let is_it = |worker: &&Worker| worker.id.member.as_ref() == Some(&known.member);
        let mut its_workers = workers.iter().filter(is_it);
        if its_workers.any(|worker| worker.is_behind && lasting_pace(worker).is_none()) {
            return Some(known);
        }
    }
    let candidates = workers.iter().filter_map(|worker| Some((worker, lasting_pace(worker)?)));
    let (slowest, pace) = candidates.min_by(|a, b| a.1.most().total_cmp(&b.1.most()))?;

    let alike = workers.iter().filter(|other| other.id != slowest.id && is_peer(other, slowest));
    let mut others: Vec<f64> =
        alike.map(|other| other.throughput(read).unwrap_or_default().likely_or_least()).collect();
    others.sort_by(f64::total_cmp);
    let typical = *others.get((others.len() as f64 * MOST_SLOW_SHARE) as usize)?;
    if typical < pace.most() * SLOW_MEMBER {
        return None;
    }
    let member = slowest.id.member.clone()?;
    let about = read.history.members.get(&member)?;
    let (topic, partitions) = slowest.id.assignment.iter().next()?;
    Some(Box::new(SlowMember {
        client_id: about.client_id.clone(),
        host: about.host.clone(),
        member,
        topic: topic.clone(),
        partitions: partitions.to_vec(),
        messages_per_second: pace.likely_or_least(),
        others_per_second: typical,
    }))
}

fn lasting_pace(worker: &Worker) -> Option<Bounds> {
    let stint = worker.telling_stint()?;
    (stint.span.seconds() >= SLOW_FOR).then(|| stint.pace())
}

/// Whether `other` has the same kind of work. One with more partitions may work on them side by side.
fn is_peer(other: &Worker, worker: &Worker) -> bool {
    let (its, own) = (&other.id.assignment, &worker.id.assignment);
    own.len() == 1
        && its.keys().eq(own.keys())
        && other.id.partitions().count() <= worker.id.partitions().count()
}
