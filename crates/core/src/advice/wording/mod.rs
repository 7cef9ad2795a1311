//! Every sentence of the review. The assessment has decided all that matters, and this puts it into words.
//!
//! | Module | Words |
//! |---|---|
//! | [`conditions`] | Each condition: its finding, what to do about it, and how an alert names it as a cause |
//! | [`explanations`], [`shortage`] | What a status rests on, with the arithmetic |
//! | [`actions`], [`growth`], [`cluster`] | The remedies that have figures of their own |
//! | [`cautions`] | What to know before adding partitions, or spreading keys |
//! | [`commands`] | Commands for Kafka's tools |
//! | [`savings`] | Why partitions or consumers can be spared |
//! | [`usual`] | Why a group's pause is a stall or not |
//! | [`changes`] | How a concern has changed, and why an acceptance has lapsed |

pub mod actions;
mod causes;
mod cautions;
pub mod changes;
pub mod cluster;
pub mod commands;
pub mod conditions;
mod count;
pub mod explanations;
mod growth;
mod phrases;
pub mod savings;
mod shortage;
pub mod usual;
