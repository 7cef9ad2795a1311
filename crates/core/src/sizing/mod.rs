//! The two partition algorithms, in exact arithmetic. `docs/sizing.md` walks through both.
//!
//! Every function here saturates at `u32::MAX` and takes any input without panicking.

mod bandwidth;
mod exact;
mod question;
mod time;
mod worked;
mod workload;

#[cfg(test)]
mod tests;

pub use bandwidth::{bandwidth_minimum, by_bandwidth, partitions_for};
pub use exact::{ceil_ratio, product, seconds};
pub use question::{Answer, Bandwidth, Question, Work, answer};
pub use time::{Factors, Plan, Side, align, from_minimums, minimum};
pub use worked::{worked, worked_load};
pub use workload::{Workload, fewest_consumers};

/// The first multiple of `step` that reaches `count`, or `u32::MAX` if there is none.
fn round_up(count: u32, step: u32) -> u32 {
    count.checked_next_multiple_of(step.max(1)).unwrap_or(u32::MAX)
}
