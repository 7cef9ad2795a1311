//! How evenly the partitions of one worker advance.

use crate::cost::commits::Cursor;
use crate::cost::params::side_by_side::{BLOCK, TOGETHER};

/// How a worker's commits in one stint were split between its partitions.
#[derive(Debug, Default)]
pub struct Split {
    commits: u32,
    /// The commits in which every partition advanced.
    all_advanced: u32,
    pub by_commit: Scatter,
    pub by_block: Scatter,
}

/// How unevenly the partitions advanced, from one mark to the next.
#[derive(Debug, Default)]
pub struct Scatter {
    /// The offsets at the last mark.
    from: Vec<f64>,
    pub sums: ScatterSums,
}

#[derive(Debug, Clone, Copy, Default, derive_more::Add)]
pub struct ScatterSums {
    /// Of each partition's advance from the mean advance.
    pub squares: f64,
    /// What those would come to if each message went to a partition by chance.
    pub by_chance: f64,
    pub degrees_of_freedom: f64,
}

impl Split {
    pub fn add(&mut self, cursors: &[Cursor]) {
        if cursors.len() < 2 {
            return;
        }
        let offsets: Vec<f64> = cursors.iter().map(|it| it.committed.unwrap_or(0) as f64).collect();
        if !self.by_commit.from.is_empty() {
            let all_advanced = offsets.iter().zip(&self.by_commit.from).all(|(new, old)| new > old);
            self.all_advanced += u32::from(all_advanced);
            self.commits += 1;
        }
        if self.commits.is_multiple_of(BLOCK) {
            self.by_block.mark(offsets.clone());
        }
        self.by_commit.mark(offsets);
    }

    pub fn advances_together(&self) -> bool {
        self.commits >= BLOCK && f64::from(self.all_advanced) >= TOGETHER * f64::from(self.commits)
    }
}

impl Scatter {
    fn mark(&mut self, offsets: Vec<f64>) {
        let advances: Vec<f64> =
            offsets.iter().zip(&self.from).map(|(new, old)| new - old).collect();
        self.from = offsets;
        if advances.is_empty() {
            return;
        }
        let count = advances.len() as f64;
        let mean = advances.iter().sum::<f64>() / count;
        self.sums.squares += advances.iter().map(|advance| (advance - mean).powi(2)).sum::<f64>();
        self.sums.by_chance += mean * (count - 1.0);
        self.sums.degrees_of_freedom += count - 1.0;
    }
}
