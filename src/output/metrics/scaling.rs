//! The metrics for autoscalers.

use super::family::Family;

pub const FAMILIES: &[Family] = &[
    Family::labelled(
        "group_desired_consumers",
        &["group"],
        "Consumers that the group should run now, for its present arrivals and backlog. Absent while it can't be read.",
        |scrape, series| {
            for group in &scrape.review.groups {
                series.add(&[&group.group], group.desired.map(|desired| desired.consumers.into()));
            }
        },
    ),
    Family::labelled(
        "group_desired_consumers_info",
        &["group", "basis"],
        "Always 1. Carries what the desired consumers rest on: load, bound, members or downstream_limit.",
        |scrape, series| {
            for group in &scrape.review.groups {
                if let Some(desired) = group.desired {
                    series.add(&[&group.group, desired.basis.into_str()], Some(1.0));
                }
            }
        },
    ),
    Family::labelled(
        "group_autoscaled",
        &["group"],
        "Always 1. Present for a group whose kind in the config is autoscaled.",
        |scrape, series| {
            for group in scrape.review.groups.iter().filter(|group| group.autoscaled) {
                series.add(&[&group.group], Some(1.0));
            }
        },
    ),
];
