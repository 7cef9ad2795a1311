//! A day's shape as an import hands it over.

use super::LoadHistory;
use super::day_shape::DayShape;
use crate::history::clock::Shift;
use crate::model::past::{PastDay, PastShape};
use crate::model::time::Seconds;

impl LoadHistory {
    pub fn past_shape(&self, day: i32, shift: Shift) -> Option<PastShape> {
        let shape = self.days.iter().rfind(|shape| shape.day == day)?;
        let most: Vec<_> =
            shape.most.iter().map(|&(it, ended)| (it, shift.to_wall(ended))).collect();
        let DayShape { low_before, low_after, .. } = *shape;
        Some(PastShape { most: most.try_into().ok()?, low_before, low_after })
    }

    /// Takes the day's shape, unless as much of that day is known already.
    pub fn import(&mut self, imported: &PastDay, shift: Shift, window: Seconds) {
        let Some(PastShape { most, low_before, low_after }) = imported.shape else { return };
        let PastDay { seconds, .. } = *imported;
        let day = imported.peak_at.day();
        if self.days.iter().any(|own| own.day == day && own.seconds >= seconds) {
            return;
        }
        self.days.retain(|own| own.day != day);
        let most = most.into_iter().map(|(it, ended)| (it, shift.to_history(ended))).collect();
        let place = self.days.partition_point(|own| own.day < day);
        self.days.insert(place, DayShape { day, window, seconds, most, low_before, low_after });
    }
}
