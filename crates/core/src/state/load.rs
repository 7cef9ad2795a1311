//! The shape of a topic's load, as it is stored.

use serde::{Deserialize, Serialize};

use super::mapping::{Stored, stored};
use super::v2::Count;
use crate::history::load::LoadHistory;
use crate::history::load::day_shape::DayShape;
use crate::history::load::totals::Totals;

#[derive(Default, Serialize, Deserialize)]
pub struct Load {
    totals: StoredTotals,
    days: Vec<StoredDay>,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredTotals {
    points: Vec<Count>,
}

#[derive(Serialize, Deserialize)]
struct StoredDay {
    day: i32,
    window: f64,
    seconds: f64,
    most: Vec<(f32, f64)>,
    low_before: f32,
    low_after: f32,
}

stored!(Load = LoadHistory { totals, days } unsaved { catch_up });
stored!(StoredTotals = Totals { points });
stored!(StoredDay = DayShape { day, window, seconds, most, low_before, low_after });
