//! A metric as a row of a table, and the text format that its series are written in.

use std::fmt::Write as _;
use std::io::{self, Write};

use partwise_core::model::review::{GroupReview, TopicReview};

use super::Scrape;

/// Text is handed on in pieces of about this size.
const PIECE_BYTES: usize = 32 << 10;

/// One metric. A name that ends in `_total` is a counter, and any other a gauge.
pub struct Family {
    /// Without the prefix.
    pub name: &'static str,
    pub labels: &'static [&'static str],
    pub help: &'static str,
    values: Values,
}

enum Values {
    Single(fn(&Scrape<'_>) -> Option<f64>),
    Topic(fn(&TopicReview) -> Option<f64>),
    Consumer(fn(&GroupReview) -> Option<f64>),
    Labelled(fn(&Scrape<'_>, &mut Series<'_>)),
}

impl Family {
    /// One series, without labels.
    pub const fn single(
        name: &'static str,
        help: &'static str,
        value: fn(&Scrape<'_>) -> Option<f64>,
    ) -> Family {
        Family { name, labels: &[], help, values: Values::Single(value) }
    }

    /// A series for each topic.
    pub const fn topic(
        name: &'static str,
        help: &'static str,
        value: fn(&TopicReview) -> Option<f64>,
    ) -> Family {
        Family { name, labels: &["topic"], help, values: Values::Topic(value) }
    }

    /// A series for each group on each topic.
    pub const fn consumer(
        name: &'static str,
        help: &'static str,
        value: fn(&GroupReview) -> Option<f64>,
    ) -> Family {
        Family { name, labels: &["group", "topic"], help, values: Values::Consumer(value) }
    }

    /// Whichever series the function adds.
    pub const fn labelled(
        name: &'static str,
        labels: &'static [&'static str],
        help: &'static str,
        add: fn(&Scrape<'_>, &mut Series<'_>),
    ) -> Family {
        Family { name, labels, help, values: Values::Labelled(add) }
    }

    pub fn kind(&self) -> &'static str {
        if self.name.ends_with("_total") { "counter" } else { "gauge" }
    }
}

impl<'a> Scrape<'a> {
    /// Each group on each topic.
    pub(super) fn consumers(&self) -> impl Iterator<Item = (&'a TopicReview, &'a GroupReview)> {
        self.review
            .topics
            .iter()
            .flat_map(|topic| topic.groups.iter().map(move |group| (topic, group)))
    }
}

/// 1 or 0.
pub fn flag(holds: bool) -> Option<f64> {
    Some(f64::from(holds))
}

/// Takes the series of one family after another.
pub struct Series<'a> {
    output: &'a mut dyn Write,
    text: String,
    outcome: io::Result<()>,
    /// With its prefix.
    name: String,
    labels: &'static [&'static str],
    /// The help and the type, until the first series has them written.
    heading: Option<(&'static str, &'static str)>,
}

impl<'a> Series<'a> {
    pub(super) fn new(output: &'a mut dyn Write) -> Series<'a> {
        Series {
            output,
            text: String::new(),
            outcome: Ok(()),
            name: String::new(),
            labels: &[],
            heading: None,
        }
    }

    pub(super) fn write_family(
        &mut self,
        prefix: &str,
        family: &Family,
        scrape: &Scrape<'_>,
    ) -> io::Result<()> {
        (self.name, self.labels) = ([prefix, family.name].concat(), family.labels);
        self.heading = Some((family.help, family.kind()));
        match family.values {
            Values::Single(value) => self.add(&[], value(scrape)),
            Values::Topic(value) => {
                scrape
                    .review
                    .topics
                    .iter()
                    .for_each(|topic| self.add(&[&topic.topic], value(topic)));
            }
            Values::Consumer(value) => {
                scrape.consumers().for_each(|(topic, group)| {
                    self.add(&[&group.group, &topic.topic], value(group))
                });
            }
            Values::Labelled(add) => add(scrape, self),
        }
        std::mem::replace(&mut self.outcome, Ok(()))
    }

    pub(super) fn finish(self) -> io::Result<()> {
        self.output.write_all(self.text.as_bytes())
    }

    /// Adds a series, unless its value is unknown. The labels' values come in the family's order,
    /// and an empty one is left out.
    pub fn add(&mut self, labels: &[&str], value: Option<f64>) {
        let Some(value) = value.filter(|value| value.is_finite() && self.outcome.is_ok()) else {
            return;
        };
        let Series { text, name, .. } = self;
        if let Some((help, kind)) = self.heading.take() {
            _ = writeln!(text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        }
        text.push_str(name);
        let mut separator = '{';
        for (label, value) in self.labels.iter().zip(labels).filter(|(_, value)| !value.is_empty())
        {
            text.push(std::mem::replace(&mut separator, ','));
            text.push_str(label);
            text.push_str("=\"");
            push_escaped(text, value);
            text.push('"');
        }
        text.push_str(if separator == ',' { "} " } else { " " });
        push_number(text, value);
        if text.len() >= PIECE_BYTES {
            self.outcome = self.output.write_all(text.as_bytes());
            text.clear();
        }
    }
}

fn push_escaped(text: &mut String, value: &str) {
    if value.bytes().any(|byte| matches!(byte, b'\\' | b'"' | b'\n')) {
        text.push_str(&value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    } else {
        text.push_str(value);
    }
}

fn push_number(text: &mut String, value: f64) {
    /// Up to here, every whole number is exact.
    const LARGEST_EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    // Most values are whole, and integers format several times faster.
    _ = match value.fract() == 0.0 && value.abs() <= LARGEST_EXACT {
        true => writeln!(text, "{}", value as i64),
        false => writeln!(text, "{value:?}"),
    };
}
