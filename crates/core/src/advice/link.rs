//! Says so when distance or a quota rules close watches out, since advice is then slower to warn.

use crate::model::facts::{Hindrance, LinkHealth};
use crate::model::finding::{Finding, FindingKind};
use crate::model::policy::Policy;
use crate::model::units::duration;

pub fn finding(link: LinkHealth, policy: &Policy) -> Option<Finding> {
    let (cause, cure) =
        match link.rules_out_watches.filter(|_| policy.sampling.probe_budget > 0.0)? {
            Hindrance::Distance => (
                format!("A round trip to the brokers takes {}", duration(link.round_trip?)),
                "Run partwise nearer to them",
            ),
            Hindrance::Quota => (
                "The brokers throttle partwise".to_owned(),
                "Raise the quota of its user or client.id, or lower sampling.probe_budget",
            ),
        };
    let message = format!(
        "{cause}, which rules out close watches: a consumer near its limit may go unnoticed until it falls behind. {cure}."
    );
    Some(Finding { kind: FindingKind::NoCloseWatches, group: None, message })
}
