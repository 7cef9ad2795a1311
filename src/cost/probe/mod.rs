//! Evidence from probes: a worker that keeps up is seldom behind, but the busier it is, the longer
//! the queue that its commits leave behind.

mod bounds;
mod fit;
mod queue;

pub use self::bounds::ProbeFit;
