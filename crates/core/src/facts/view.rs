//! All that is remembered about one group on one topic, in one place.

use super::context::FactsContext;
use super::role::Expectation;
use crate::history::group::GroupHistory;
use crate::history::subscription::Subscription;
use crate::history::topic::TopicHistory;
use crate::model::policy::GroupKind;
use crate::model::time::Seconds;

pub struct SubscriptionView<'a> {
    pub group: &'a GroupHistory,
    pub expected: Expectation,
    /// The group's `max_pause`.
    pub max_pause: Option<Seconds>,
    pub declared_kind: GroupKind,
    /// The topic's.
    pub name: &'a str,
    pub subscription: &'a Subscription,
    pub topic: &'a TopicHistory,
    pub context: &'a FactsContext<'a>,
}
