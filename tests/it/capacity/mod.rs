//! The calculator, the reports, the page and the reassignment, as their users meet them.

mod browser;
mod cluster;
mod page;
mod plan;
mod report;
mod traces;
