//! What an operator relies on: alerts, dashboards, secured clusters and the files that install it.

mod alerts;
mod certificates;
mod check;
mod client_files;
mod configs;
mod dashboards;
mod five_weeks;
mod iam;
mod import;
mod schemas;
mod secured;
mod secured_broker;
#[cfg(target_os = "linux")]
mod systemd;
pub mod web;
