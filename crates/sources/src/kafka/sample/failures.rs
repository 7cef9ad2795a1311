//! Collects a sample's failed reads, so that a thousand with one cause make one line.

use std::collections::BTreeMap;

use partwise_core::model::BrokerId;

use crate::kafka::transport::Code;

/// Why there is no sample.
pub enum Refusal {
    Unreachable(String),
    Throttled(String),
    TooLarge(String),
}

/// Why something could not be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Broker(BrokerId, Code),
    NoLeader,
    UnreadableKind,
    Metadata(Code),
}

/// The first name and the count, by what was being read and why it failed.
#[derive(Default)]
pub struct Failures(BTreeMap<(&'static str, Cause), (String, usize)>);

impl Failures {
    /// `what` leads up to the name: "the members of group".
    pub fn add(&mut self, what: &'static str, name: impl FnOnce() -> String, cause: Cause) {
        self.0.entry((what, cause)).or_insert_with(|| (name(), 0)).1 += 1;
    }

    pub fn add_named(&mut self, what: &'static str, name: &str, cause: Cause) {
        self.add(what, || format!("{name:?}"), cause);
    }

    /// `throttled` says that a quota is holding requests back.
    pub fn lines(self, throttled: bool) -> impl Iterator<Item = String> {
        self.0.into_iter().map(move |((what, cause), (name, count))| {
            let more = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            let cause = match cause {
                Cause::Broker(id, Code::TIMED_OUT) if throttled => {
                    format!("a quota left no time for it (broker {id})")
                }
                Cause::Broker(id, Code::TIMED_OUT) => format!("broker {id} did not answer in time"),
                Cause::Broker(id, code) => format!("{code} (broker {id})"),
                Cause::NoLeader => "there is no leader".to_owned(),
                Cause::UnreadableKind => "share and Streams groups need direct reads".to_owned(),
                Cause::Metadata(code) => code.to_string(),
            };
            format!("could not read {what} {name}{more}: {cause}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_with_one_cause_make_one_line_in_which_names_stay_text() {
        let mut failures = Failures::default();
        for group in ["a\nb", "c", "d"] {
            failures.add_named("the members of group", group, Cause::Broker(2, Code::TIMED_OUT));
        }
        failures.add_named("topic", "t", Cause::Metadata(Code::TOPIC_DENIED));
        assert_eq!(
            failures.lines(false).collect::<Vec<_>>(),
            [
                r#"could not read the members of group "a\nb" and 2 more: broker 2 did not answer in time"#,
                r#"could not read topic "t": Broker: Topic authorization failed"#
            ]
        );
    }
}
