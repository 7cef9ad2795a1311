//! Changes of partitions and members, as version 2 stores them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::mapping::{Stored, stored};
use crate::model::Name;
use crate::model::verdict::{Figures, Skipped, SkippedRange};
use crate::resizes::Resizes as WorkingResizes;
use crate::resizes::handover::{Growth, Handover};
use crate::resizes::resize::Resize;
use crate::resizes::usual::Usual;

#[derive(Default, Serialize, Deserialize)]
pub struct Resizes {
    usual: BTreeMap<Name, BTreeMap<Name, StoredUsual>>,
    resizes: BTreeMap<Name, Vec<StoredResize>>,
    growths: BTreeMap<Name, StoredGrowth>,
}

#[derive(Serialize, Deserialize)]
struct StoredUsual {
    figures: StoredFigures,
    least_processing_seconds: Option<f64>,
}

#[derive(Serialize, Deserialize)]
struct StoredFigures {
    members: u32,
    arriving: f64,
    messages_per_second: f64,
    processing_seconds: Option<f64>,
    lag: u64,
    behind: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredResize {
    group: Option<Name>,
    from: u32,
    to: u32,
    time: f64,
    before: BTreeMap<Name, StoredUsual>,
    after: Option<BTreeMap<Name, StoredFigures>>,
    skipped: Vec<StoredSkipped>,
}

#[derive(Serialize, Deserialize)]
struct StoredSkipped {
    group: Name,
    certain: bool,
    partitions: Vec<StoredRange>,
}

#[derive(Serialize, Deserialize)]
struct StoredRange {
    partition: u32,
    unowned_messages: i64,
    before_offset: i64,
}

#[derive(Serialize, Deserialize)]
struct StoredGrowth {
    time: f64,
    from: u32,
    to: u32,
    messages: u64,
    handovers: BTreeMap<Name, BTreeMap<u32, StoredHandover>>,
}

#[derive(Serialize, Deserialize)]
struct StoredHandover {
    end: i64,
    unowned_messages: i64,
    unowned_at: f64,
    owned: bool,
    at_risk: bool,
    began: Option<(i64, f64)>,
    committed: bool,
}

stored!(Resizes = WorkingResizes { usual, resizes, growths });
stored!(StoredUsual = Usual { figures, least_processing_seconds });
stored!(
    StoredFigures =
        Figures { members, arriving, messages_per_second, processing_seconds, lag, behind }
);
stored!(StoredResize = Resize { group, from, to, time, before, after, skipped } unsaved { calm_since });
stored!(StoredSkipped = Skipped { group, certain, partitions });
stored!(StoredRange = SkippedRange { partition, unowned_messages, before_offset });
stored!(StoredGrowth = Growth { time, from, to, messages, handovers });
stored!(
    StoredHandover =
        Handover { end, unowned_messages, unowned_at, owned, at_risk, began, committed }
);
