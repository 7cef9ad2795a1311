//! How many messages a producer sends to one partition before it turns to another.
//!
//! Without keys, Java's producer fills a batch for one random partition at a time. At a low rate that
//! takes minutes, and a partition's share then varies by whole batches, with none being favoured.

#[derive(Debug, Default)]
pub struct Lumps {
    /// By partition: the messages of the present visit, and of the last one. Empty while most
    /// partitions get messages in every sample.
    visits: Vec<(f32, f32)>,
}

impl Lumps {
    /// Takes the messages that each partition got in one step.
    pub fn add(&mut self, new: &[f64]) {
        let reached = new.iter().filter(|messages| **messages > 0.0).count();
        if reached > new.len().div_ceil(2) {
            self.visits = Vec::new();
        } else if reached > 0 {
            self.visits.resize(new.len(), (0.0, 0.0));
            for ((present, last), messages) in self.visits.iter_mut().zip(new) {
                if *messages == 0.0 && *present > 0.0 {
                    *last = std::mem::take(present);
                }
                *present += *messages as f32;
            }
        }
    }

    /// The middle partition's, so that a hot key, which keeps to one partition, does not pass for a lump.
    pub fn size(&self) -> f64 {
        let visits = self.visits.iter().map(|(present, last)| present.max(*last));
        let mut visits: Vec<f32> = visits.filter(|messages| *messages > 0.0).collect();
        visits.sort_by(f32::total_cmp);
        if visits.len() < 2 { 1.0 } else { visits[(visits.len() - 1) / 2].into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_that_move_on_are_lumps_and_a_hot_key_is_not() {
        let (mut sticky, mut hot) = (Lumps::default(), Lumps::default());
        for step in 0..60 {
            let to = |partition: usize, messages| {
                (0..6).map(move |p| if p == partition { messages } else { 0.0 })
            };
            sticky.add(&to(step / 15, 10.0).collect::<Vec<_>>());
            hot.add(
                &to(0, 10.0).zip(to(1 + step % 5, 1.0)).map(|(a, b)| a + b).collect::<Vec<_>>(),
            );
        }
        assert_eq!((sticky.size(), hot.size()), (150.0, 1.0));
    }
}
