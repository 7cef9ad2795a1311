//! The calculator, the reports, the page and the reassignment, as their users meet them.

mod live;
mod plan;
mod reassign;
mod report;
mod steps;
mod traces;
