//! What an import found, and what that can't show, in words.

use std::collections::BTreeSet;
use std::fmt;

use partwise_core::model::Name;
use partwise_core::model::review::Review;
use partwise_core::model::time::{Seconds, Time};
use partwise_core::model::units::{counted, duration};
use partwise_sources::prometheus::clients::Readings;
use partwise_sources::prometheus::exporter::{Exporter, GroupSource, Members, Progress};
use partwise_sources::prometheus::offsets::Offsets;

pub struct Summary {
    exporter: &'static Exporter,
    source: GroupSource,
    interval: Seconds,
    others: Vec<&'static str>,
    first: Time,
    last: Time,
    topics: usize,
    groups: usize,
    /// What the peaks before the last hours are means over, where the exporter reads too rarely for the window.
    pub coarse_peaks: Option<Seconds>,
    pub backlogs_read: usize,
    pub backlogs_left_out: usize,
    with_client_metrics: BTreeSet<Name>,
    /// Of `busy` expressions that could not be used.
    pub errors: BTreeSet<String>,
}

impl Summary {
    pub(super) fn new(offsets: &Offsets, others: Vec<&'static str>) -> Summary {
        Summary {
            exporter: offsets.exporter,
            source: offsets.groups,
            interval: offsets.interval,
            others,
            first: offsets.last,
            last: offsets.last,
            topics: 0,
            groups: 0,
            coarse_peaks: None,
            backlogs_read: 0,
            backlogs_left_out: 0,
            with_client_metrics: BTreeSet::new(),
            errors: BTreeSet::new(),
        }
    }

    /// Notes the time of a sample.
    pub(super) fn saw(&mut self, time: Time) {
        self.first = self.first.min(time);
    }

    pub(super) fn note_client_metrics(&mut self, found: &Readings) {
        let groups = found.metrics.iter().flat_map(|metrics| metrics.groups.keys().cloned());
        self.with_client_metrics.extend(groups);
        self.errors.extend(found.errors.iter().chain(&found.unmatched).cloned());
    }

    pub(super) fn count(&mut self, review: &Review) {
        (self.topics, self.groups) = (review.topics.len(), review.groups.len());
    }

    /// What is known before any history has been read.
    pub fn found(&self) -> String {
        let (name, every, last) =
            (self.exporter.name, duration(self.interval), self.last.rfc3339());
        let others = match self.others.join(" and ") {
            none if none.is_empty() => none,
            others => format!("; {others} is there too, and a selector can pick it"),
        };
        format!("found {name}, with a reading every {every} until {last}{others}")
    }

    fn blind_spots(&self) -> String {
        const KEEPS_UP: &str =
            "A group that keeps up has only an upper bound, unless it exports how busy it is";
        let setting = self.source.exporter.groups.setting;
        match (self.source.progress, self.source.members()) {
            _ if self.groups == 0 => format!(
                "Prometheus has no group's offsets or lag, so this shows peaks, skew and growth, and can't tell whether consumers keep up. {setting} would show that"
            ),
            (Progress::TopicLag(_), _) => format!(
                "The exporter sums lag over each topic, so this shows who is behind, but not how many consumers or partitions they need. {setting} would show that"
            ),
            (_, Members::Labelled) => {
                format!("The exporter shows no share groups and no topic settings. {KEEPS_UP}")
            }
            (_, Members::Counted([])) => format!(
                "The brokers show no members, so this shows who is behind, but not how many consumers or partitions they need. {setting} would show that"
            ),
            (_, Members::Counted(_)) => format!(
                "The exporter shows no share groups, no topic settings, and not which member has which partition. Each member is taken to handle one message at a time, which sarama's do not. {KEEPS_UP}"
            ),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "This rests on {} of history from {} up to {}, with {} and {}.",
            duration(self.last - self.first),
            self.exporter.name,
            self.last.rfc3339(),
            counted(self.topics, "topic"),
            counted(self.groups, "group"),
        )?;
        if self.backlogs_read > 0 {
            write!(
                f,
                " It includes a close look at {}",
                counted(self.backlogs_read, "earlier backlog")
            )?;
            match self.backlogs_left_out {
                0 => write!(f, ".")?,
                count => write!(f, ", and leaves out {count} more.")?,
            }
        }
        if !self.with_client_metrics.is_empty() {
            write!(
                f,
                " Client metrics were found for {}.",
                counted(self.with_client_metrics.len(), "group")
            )?;
        }
        if let Some(range) = self.coarse_peaks {
            write!(
                f,
                " The exporter reads rarely, so older peaks are means over {}.",
                duration(range)
            )?;
        }
        if self.groups > 0 && self.source.exporter.name != self.exporter.name {
            write!(f, " The groups are from {}.", self.source.exporter.name)?;
        }
        write!(f, " {}; `partwise run` measures more.", self.blind_spots())
    }
}
