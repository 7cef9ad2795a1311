//! Fills a group's record from an import, and hands over the record that an import has made.

use super::Usual;
use crate::history::group::GroupHistory;
use crate::model::time::Time;
use crate::model::usual::{PastPauses, Pause, WaitUnderWay};

impl GroupHistory {
    /// `None` if it has not paused often enough to have a habit. `now` is the time of the last sample.
    pub fn past_pauses(&self, now: Time) -> Option<PastPauses> {
        let usual = self.usual.as_deref().filter(|usual| usual.pauses.len() >= 2)?;
        self.successor.is_none().then(|| PastPauses {
            pauses: usual.pauses.to_vec(),
            first_seen: usual.first_seen,
            last_seen: usual.last_seen,
            run_seconds: usual.run,
            had_members: self.subscribes,
            under_way: (usual.waited > 0.0).then(|| WaitUnderWay {
                since: now - usual.waited,
                away: usual.away,
                commits: self.sum_of_commits(),
            }),
        })
    }

    fn sum_of_commits(&self) -> f64 {
        let offsets = self.reads().flat_map(|(_, it)| it.committed.iter().flatten());
        offsets.map(|offset| *offset as f64).sum()
    }

    /// The group may have run between the import's end and the first sample. Its pause is then a new one.
    pub fn check_imported_wait(&mut self, now: Time) {
        let Some(wait) = self.usual.as_ref().and_then(|usual| usual.imported_wait) else { return };
        if self.sum_of_commits() > wait.commits
            && let Some(usual) = &mut self.usual
        {
            usual.imported_wait = None;
            usual.unwatched = now - std::mem::replace(&mut usual.last_seen, now);
        }
    }

    /// What partwise saw itself stays. A group that it has not seen running is expected back, unless it
    /// has been away for longer than ever before: then it may have been given up.
    pub fn import_pauses(&mut self, past: &PastPauses, now: Time) {
        let longest = past.pauses.iter().map(Pause::seconds).fold(0.0, f64::max);
        if self.usual.is_none() && now - past.last_seen <= longest {
            self.usual = Some(Box::new(Usual {
                away: past.under_way.is_some_and(|wait| wait.away),
                imported_wait: past.under_way,
                ..Usual::new(past.last_seen, false)
            }));
            self.started = past.first_seen;
            self.seen_alive = true;
            self.subscribes = past.had_members;
        }
        if let Some(usual) = &mut self.usual {
            usual.import(past, now);
        }
    }
}

impl Usual {
    fn import(&mut self, past: &PastPauses, now: Time) {
        // Until its first pause, how long it had been running was a guess.
        if self.pauses.is_empty() {
            self.run = past.run_seconds + (self.last_seen - past.last_seen).max(0.0);
        }
        self.first_seen = self.first_seen.min(past.first_seen);
        let overlap = |a: &Pause, b: &Pause| a.began < b.ended && b.began < a.ended;
        let is_new = |other: &&Pause| !self.pauses.iter().any(|own| overlap(own, other));
        let new = past.pauses.iter().filter(is_new).map(|pause| Pause { imported: true, ..*pause });
        let mut pauses: Vec<Pause> = self.pauses.iter().copied().chain(new).collect();
        pauses.sort_by(|a, b| a.began.0.total_cmp(&b.began.0));
        self.keep(pauses, now);
    }

    pub fn forget_imported(&mut self) {
        self.imported_wait = None;
        self.pauses = self.pauses.iter().filter(|pause| !pause.imported).copied().collect();
    }
}
