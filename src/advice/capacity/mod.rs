//! The capacity review: actions, forecast, brokers, balance, resilience and the checklist.

use crate::model::facts::Facts;
use crate::model::policy::Policy;
use crate::model::review::Review;

/// Completes a review whose statuses and recommendations are settled.
pub fn complete(_review: &mut Review, _facts: &Facts, _policy: &Policy) {}
