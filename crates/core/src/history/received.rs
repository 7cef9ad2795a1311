//! How a topic's recent messages were divided between its partitions.

/// Messages, fading. The sum is kept, since every worker of every group asks for its share of it.
#[derive(Debug, Default)]
pub struct Received {
    by_partition: Vec<f64>,
    total: f64,
}

impl Received {
    pub fn new(by_partition: Vec<f64>) -> Received {
        Received { total: by_partition.iter().sum(), by_partition }
    }

    /// Multiplies what is known by `fade`, and adds each partition's new messages.
    pub fn add(&mut self, new: &[f64], fade: f64) {
        self.by_partition.iter_mut().zip(new).for_each(|(old, new)| *old = *old * fade + new);
        self.total = self.by_partition.iter().sum();
    }

    pub fn by_partition(&self) -> &[f64] {
        &self.by_partition
    }

    pub fn total(&self) -> f64 {
        self.total
    }

    pub fn by(&self, partitions: &[u32]) -> f64 {
        partitions.iter().filter_map(|partition| self.by_partition.get(*partition as usize)).sum()
    }
}
