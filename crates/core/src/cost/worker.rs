//! Follows one worker from sample to sample, and shows its commits to each kind of evidence.

use super::assign::WorkerId;
use super::backlog::{BacklogDetector, BusyPeriods, Pace};
use super::commits::{CommitReader, Sighting};
use super::throughput::{BacklogWindows, WindowPair, Windows};
use crate::history::clock::HistoryTime;
use crate::history::group::GroupRead;

/// Whatever handles one message at a time: mostly a member, or one thread of it.
#[derive(Debug)]
pub struct Worker {
    pub id: WorkerId,
    pub since: HistoryTime,
    pub commits: CommitReader,
    pub backlog: BacklogDetector,
    windows: Windows,
    backlog_windows: BacklogWindows,
}

/// What a sample showed of a worker.
#[derive(Debug, Default)]
pub struct WorkerStep {
    /// It committed, and had work left over from before its previous commit.
    pub behind: bool,
    /// It moved faster than it can work.
    pub leapt: bool,
    pub windows: Option<WindowPair>,
    pub backlog_windows: Option<WindowPair>,
}

impl Worker {
    pub fn new(id: WorkerId, since: HistoryTime) -> Worker {
        let (commits, backlog, windows, backlog_windows) = Default::default();
        Worker { id, since, commits, backlog, windows, backlog_windows }
    }

    /// Whether the offsets of its partitions show all that it does, and nobody else's work.
    pub fn can_be_probed(&self) -> bool {
        self.id.threads == 1 && !self.commits.blind && !self.commits.compacted
    }

    pub fn step(
        &mut self,
        read: &GroupRead,
        worker_count: u32,
        found: &mut BusyPeriods,
    ) -> WorkerStep {
        let mut step = WorkerStep::default();
        let progress = self.commits.read(&self.id, worker_count, read);
        if matches!(progress, Sighting::Displaced) {
            self.backlog.forget(found);
        }
        step.behind = matches!(progress, Sighting::Compacted);
        let Sighting::Unbroken(commit) = progress else {
            self.backlog.interrupt();
            self.backlog_windows = BacklogWindows::default();
            self.windows.restart(&self.id, read);
            return step;
        };
        if let Some(commit) = commit {
            step.backlog_windows = self.backlog_windows.advance(&commit);
            step.behind = commit.had_work;
            step.leapt = !self.commits.blind && self.backlog.add(commit, found) == Pace::Fast;
        }
        if step.leapt {
            self.windows.restart(&self.id, read);
        } else {
            step.windows = self.windows.advance(&self.id, &self.commits.cursors, read);
        }
        step
    }
}
