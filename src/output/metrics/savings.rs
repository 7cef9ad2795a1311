//! The metrics of what can be saved.

use partwise_core::model::savings::{Savings, Spare};

use super::Scrape;
use super::family::{Family, Series};

pub const FAMILIES: &[Family] = &[
    Family::labelled(
        "topic_spare_partitions",
        &["topic"],
        "Partitions that the topic would lose by following its advice to shrink. Absent without such advice.",
        |scrape, series| each(scrape, series, |savings| &savings.topics),
    ),
    Family::labelled(
        "group_spare_consumers",
        &["group"],
        "Consumers that the group can do without, even on its busiest day. Absent unless that is shown.",
        |scrape, series| each(scrape, series, |savings| &savings.groups),
    ),
    Family::labelled(
        "owner_spare_partitions",
        &["owner"],
        "The spare partitions of the owner's topics. The series without an owner is for the rest, and is always there.",
        |scrape, series| by_owner(scrape, series, |savings| savings.spare_partitions),
    ),
    Family::labelled(
        "owner_spare_consumers",
        &["owner"],
        "The same for the spare consumers of the owner's groups.",
        |scrape, series| by_owner(scrape, series, |savings| savings.spare_consumers),
    ),
];

fn each(scrape: &Scrape<'_>, series: &mut Series<'_>, list: fn(&Savings) -> &[Spare]) {
    for spare in scrape.review.savings.iter().flat_map(list) {
        series.add(&[&spare.name], Some(spare.count().into()));
    }
}

/// A sum over a cluster with nothing to spare is 0, and unknown only until the cluster has answered.
fn by_owner(scrape: &Scrape<'_>, series: &mut Series<'_>, count: fn(&Savings) -> u64) {
    let mut of_nobody = 0;
    for savings in &scrape.review.savings {
        match savings.owner.as_deref() {
            None | Some("") => of_nobody += count(savings),
            Some(owner) => series.add(&[owner], Some(count(savings) as f64)),
        }
    }
    series.add(&[""], scrape.review.sampling.last_sample.map(|_| of_nobody as f64));
}
