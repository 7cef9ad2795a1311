//! Takes in the processing times that an import found, and hands over those that it finds.

use super::Estimator;
use super::measured::{Kind, Measured};
use super::params::upper_bounds::LIFE;
use super::subscription::{SubscriptionCost, UpperBound};
use crate::history::History;
use crate::history::clock::{HistoryTime, Shift};
use crate::model::Name;
use crate::model::past::PastCost;

impl Estimator {
    /// Drops what imports found on the topics that pass the test, from that time on.
    pub fn forget_imported(&mut self, since: HistoryTime, is_chosen: impl Fn(&Name) -> bool) {
        let all = self.groups.values_mut().flat_map(|group| group.subscriptions.iter_mut());
        for (_, cost) in all.filter(|(topic, _)| is_chosen(topic)) {
            let goes = |piece: &Measured| piece.kind == Kind::Imported && piece.time >= since;
            cost.measurements.retain(|piece| !goes(piece));
            cost.upper_bounds.retain(|bound| !goes(&bound.measured));
            if cost.change.baseline.take_if(|piece| goes(piece)).is_some() {
                cost.change.slower_since = None;
            }
        }
    }

    /// The history must have taken in the topic's past first.
    pub fn learn_past(
        &mut self,
        (group, topic): (&Name, &Name),
        costs: &[PastCost],
        history: &History,
    ) {
        let Some(known) = history.groups.get(group).filter(|g| g.subscriptions.contains_key(topic))
        else {
            return;
        };
        let subscriptions = &mut self.groups.entry(group.clone()).or_default().subscriptions;
        let new =
            || Box::new(SubscriptionCost { member_left: known.member_left, ..Default::default() });
        let subscription = subscriptions.entry(topic.clone()).or_insert_with(new);
        for cost in costs {
            let time = history.clock.shift().to_history(cost.time);
            let bounds = cost.bounds();
            subscription.adopt(Measured { kind: Kind::Imported, bounds, time, worker_count: 0 });
        }
    }
}

impl SubscriptionCost {
    /// Whatever partwise saw itself stands, however old. An imported piece only fills a blank.
    fn adopt(&mut self, imported: Measured) {
        let own = self.pieces();
        let likely = imported.likely();
        if own.iter().any(|piece| likely > piece.most() || imported.most() < piece.least()) {
            return;
        }
        if imported.has_lower_bound() && self.measurements.is_empty() {
            self.measurements.push(imported);
        } else if !imported.has_lower_bound()
            && own.iter().all(|piece| piece.most() > imported.most())
        {
            self.upper_bounds
                .insert(0, UpperBound { measured: imported, until: imported.time + LIFE });
        } else {
            return;
        }
        if self.change.slower_since.is_none()
            && self.change.baseline.is_none_or(|old| likely <= old.most())
        {
            self.change.add(imported, self.member_left);
        }
    }

    /// What offsets have shown, and has lasted: a measurement, and the lowest upper bound.
    pub fn lasting(&self, shift: Shift) -> Vec<PastCost> {
        let by_offsets = |piece: &Measured| piece.kind != Kind::Client;
        let measured = self.measurements.iter().copied().filter(by_offsets);
        let measured = self
            .slowdown(&[])
            .map(|slow| slow.before)
            .or(measured.min_by(|a, b| a.bounds.width().total_cmp(&b.bounds.width())));
        let bound = self.upper_bounds.iter().map(|bound| bound.measured).find(by_offsets);
        let past = |piece: Measured| PastCost::new(piece.bounds, shift.to_wall(piece.time));
        measured.filter(by_offsets).into_iter().chain(bound).map(past).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_import(own: Measured, imported: Measured) -> Measured {
        let mut cost = SubscriptionCost::default();
        cost.add(own);
        cost.adopt(imported);
        let once = cost.pieces();
        cost.adopt(imported);
        assert_eq!(cost.pieces(), once, "a second import changes nothing");
        cost.present().unwrap()
    }

    #[test]
    fn an_imported_cost_fills_a_blank_and_never_overrules_what_partwise_saw() {
        let (bound, own) = (
            Measured::at_most(2.0, Kind::Throughput, HistoryTime(5.0)),
            Measured::around(1.0, Kind::Backlog, 5.0),
        );
        let imported = |cost| Measured::around(cost, Kind::Imported, 9.0);
        assert_eq!(after_import(bound, imported(1.5)), imported(1.5));
        assert_eq!(after_import(bound, imported(3.0)), bound);
        assert_eq!(after_import(own, imported(1.05)), own);
        assert_eq!(
            after_import(own, Measured::at_most(0.5, Kind::Imported, HistoryTime(9.0))),
            own
        );
    }
}
