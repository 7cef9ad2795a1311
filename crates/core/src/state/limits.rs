//! What limits a group, and what a message took when, as version 2 of the state file has them.

use serde::{Deserialize, Serialize};

use super::mapping::{Stored, stored, stored_in_boxes};
use super::v2;
use crate::cost::change::Baseline;
use crate::cost::deploys::Deploys as WorkingDeploys;
use crate::cost::limit::curve::Curve as WorkingCurve;
use crate::cost::limit::{Cap as WorkingCap, Limits as WorkingLimits};
use crate::cost::record::{RecordEntry as WorkingEntry, TimeRecord as WorkingRecord};
use crate::model::Name;

#[derive(Serialize, Deserialize)]
pub struct Limits {
    curve: Curve,
    cap: Option<Cap>,
}

#[derive(Serialize, Deserialize)]
struct Curve {
    points: Vec<v2::Measured>,
    mix: Vec<(Name, f64)>,
}

#[derive(Serialize, Deserialize)]
struct Cap {
    messages_per_second: f64,
    seen: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Deploys {
    old_members: Vec<Name>,
    times: Vec<f64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct TimeRecord {
    entries: Vec<RecordEntry>,
}

#[derive(Serialize, Deserialize)]
struct RecordEntry {
    since: f64,
    begins_with_deploy: bool,
    bounds: v2::Busy,
}

stored!(Limits = WorkingLimits { curve, cap } unsaved { fixed_sum, redelivery, slow_member });
stored!(Curve = WorkingCurve { points, mix });
stored!(Cap = WorkingCap { messages_per_second, seen });
stored!(Deploys = WorkingDeploys { old_members, times });
stored!(TimeRecord = WorkingRecord { entries });
stored!(RecordEntry = WorkingEntry { since, begins_with_deploy, bounds });
stored_in_boxes!(Limits = WorkingLimits);

impl Stored<Baseline> for v2::Change {
    fn save(Baseline { baseline, kept_up_within, slower_since }: &Baseline) -> Self {
        v2::Change {
            baseline: Stored::save(baseline),
            kept_up_within: *kept_up_within,
            slower_since: Stored::save(slower_since),
            other_size: None,
        }
    }
    fn load(self) -> Baseline {
        Baseline {
            baseline: self.baseline.load(),
            kept_up_within: self.kept_up_within,
            slower_since: self.slower_since.load(),
        }
    }
}

/// A file without a curve has, on each topic, one measurement with another count of workers. That and
/// the latest make a curve.
pub fn migrate_other_size(group: &mut v2::GroupCost) {
    for (topic, cost) in &mut group.subscriptions {
        let Some(other) = cost.change.other_size.take() else { continue };
        let latest = cost.measurements.iter().max_by(|a, b| a.time.total_cmp(&b.time));
        let mut points: Vec<v2::Measured> = latest.cloned().into_iter().chain([other]).collect();
        points.retain(|point| point.estimate.is_some() && point.worker_count > 0);
        points.sort_by_key(|point| point.worker_count);
        let curve = Curve { points, mix: vec![(topic.clone(), 1.0)] };
        group.limits.get_or_insert(Limits { curve, cap: None });
    }
}
