//! The review as CSV: a row for each topic, with an empty cell for what is unknown.

use partwise_core::model::review::Review;

use super::escape::cell;
use super::summary;
use super::tables::{TopicRow, largest_lag};

type Column = (&'static str, fn(TopicRow) -> String);

/// Scripts depend on the names and the order, so new ones go last.
const COLUMNS: &[Column] = &[
    ("topic", |(_, t)| cell(&t.topic)),
    ("status", |(_, t)| t.status.to_string()),
    ("owner", |(_, t)| words(t.owner.iter())),
    ("partitions", |(_, t)| t.partitions.to_string()),
    ("required", |(_, t)| figure(t.required)),
    ("ideal", |(_, t)| figure(t.ideal)),
    ("recommended", |(_, t)| figure(t.recommended)),
    ("drift", |(_, t)| figure(t.drift)),
    ("messages_per_second", |(_, t)| measure(t.messages_per_second)),
    ("mean_messages_per_second", |(_, t)| measure(t.capacity.mean_messages_per_second)),
    ("peak_messages_per_second", |(_, t)| measure(t.peak_messages_per_second)),
    ("peak_provisional", |(_, t)| t.peak_provisional.to_string()),
    ("peak_bytes_per_second", |(_, t)| measure(t.capacity.peak_bytes_per_second)),
    ("busiest_day", |(_, t)| figure(t.capacity.busiest_day.map(|day| day.date))),
    ("busiest_day_messages_per_second", |(_, t)| {
        measure(t.capacity.busiest_day.map(|d| d.messages_per_second))
    }),
    ("monthly_growth", |(_, t)| measure(t.capacity.forecast.and_then(|f| f.monthly_growth))),
    ("days_at_least", |(_, t)| figure(t.capacity.forecast.and_then(|f| f.days_at_least))),
    ("days_until_under_partitioned", |(_, t)| {
        figure(t.capacity.forecast.and_then(|f| f.days_until_under_partitioned))
    }),
    ("days_at_most", |(_, t)| figure(t.capacity.forecast.and_then(|f| f.days_at_most))),
    ("proven_growth_ratio", |(_, t)| measure(t.proven_growth_ratio)),
    ("skew_ratio", |(_, t)| measure(t.skew_ratio)),
    ("replication_factor", |(_, t)| figure(t.capacity.replication.as_ref().map(|r| r.factor))),
    ("projected_disk_bytes", |(_, t)| figure(t.capacity.disk.projected_bytes.map(f64::round))),
    ("lag", |(_, t)| figure(largest_lag(t))),
    ("groups", |(_, t)| words(t.groups.iter().map(|group| &group.group))),
    ("sizing_group", |(_, t)| words(t.sizing.iter().filter_map(|sizing| sizing.group.as_ref()))),
    ("processing_seconds", |(_, t)| {
        measure(t.sizing.as_ref().and_then(|s| s.processing_time?.estimate))
    }),
    ("processing_basis", |(_, t)| {
        figure(t.sizing.as_ref().and_then(|s| Some(s.processing_time?.basis)))
    }),
    ("recommended_consumers", |(_, t)| {
        figure(t.groups.iter().filter_map(|g| g.recommended_consumers).max())
    }),
    ("findings", |(_, t)| words(t.findings.iter().map(|finding| finding.kind.into_str()))),
    ("actions", |(_, t)| words(t.capacity.actions.iter().map(|action| &action.summary))),
    ("command", |(_, t)| {
        words(t.capacity.actions.iter().filter_map(|action| action.command.as_ref()))
    }),
    ("explanation", |(_, t)| cell(&t.explanation)),
    ("time", |(review, _)| review.time.rfc3339()),
    // A sheet has no banner, so each row says that it is simulated, stale or a what-if.
    ("caveats", |(review, _)| words(summary::banners(review).iter().map(|banner| banner.title))),
    ("stale", |(_, t)| t.stale.to_string()),
    ("headroom", |(_, t)| t.headroom.to_string()),
    ("troubles", |(_, t)| words(t.troubles.iter().map(|trouble| trouble.into_str()))),
    ("accepted", |(_, t)| words(t.accepted.iter().map(|what| what.into_str()))),
    ("required_consumers", |(_, t)| {
        figure(t.groups.iter().filter_map(|g| g.required_consumers).max())
    }),
    ("growth", |(_, t)| t.growth.to_string()),
    ("status_since", |(_, t)| figure(t.status_since.map(|since| since.0.rfc3339()))),
    ("worst", |(_, t)| t.worst.to_string()),
];

pub(super) fn render(review: &Review) -> anyhow::Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS.iter().map(|(name, _)| name))?;
    for topic in &review.topics {
        writer.write_record(COLUMNS.iter().map(|(_, cell)| cell((review, topic))))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn figure(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// Seven digits are more than any measurement here has.
fn measure(value: Option<f64>) -> String {
    figure(value.map(|value| value as f32))
}

/// Several texts in one cell, as many as a spreadsheet takes.
fn words(parts: impl Iterator<Item = impl AsRef<str>>) -> String {
    /// Excel's limit is 32,767 characters.
    const MOST_BYTES: usize = 32_000;
    let mut cells: Vec<String> = parts.map(|part| cell(part.as_ref())).collect();
    let mut bytes = 0;
    let first_too_many = cells.iter().position(|text| {
        bytes += text.len() + " | ".len();
        bytes > MOST_BYTES
    });
    if let Some(kept) = first_too_many {
        let left_out = cells.drain(kept..).count();
        cells.push(format!("and {left_out} more"));
    }
    cells.join(" | ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cell_fits_a_spreadsheet_and_says_what_it_leaves_out() {
        let text = super::words(std::iter::repeat_n("x".repeat(97), 5_000));
        assert!(text.len() < 32_767 && text.ends_with("x | and 4680 more"));
    }
}
