//! The review as CSV: a row for each topic, with an empty cell for what is unknown.

use partwise_core::model::review::{Review, TopicReview};

use super::escape::cell;
use super::summary;
use super::tables::largest_lag;

type Column = (&'static str, fn(&TopicReview) -> String);

/// Scripts depend on the names and the order, so new ones go last.
const COLUMNS: &[Column] = &[
    ("topic", |t| cell(&t.topic)),
    ("status", |t| t.status.to_string()),
    ("owner", |t| words(t.owner.iter())),
    ("partitions", |t| t.partitions.to_string()),
    ("required", |t| figure(t.required)),
    ("ideal", |t| figure(t.ideal)),
    ("recommended", |t| figure(t.recommended)),
    ("drift", |t| figure(t.drift)),
    ("messages_per_second", |t| measure(t.messages_per_second)),
    ("mean_messages_per_second", |t| measure(t.capacity.mean_messages_per_second)),
    ("peak_messages_per_second", |t| measure(t.peak_messages_per_second)),
    ("peak_provisional", |t| t.peak_provisional.to_string()),
    ("peak_bytes_per_second", |t| measure(t.capacity.peak_bytes_per_second)),
    ("busiest_day", |t| figure(t.capacity.busiest_day.map(|day| day.date))),
    ("busiest_day_messages_per_second", |t| {
        measure(t.capacity.busiest_day.map(|d| d.messages_per_second))
    }),
    ("monthly_growth", |t| measure(t.capacity.forecast.and_then(|f| f.monthly_growth))),
    ("days_at_least", |t| figure(t.capacity.forecast.and_then(|f| f.days_at_least))),
    ("days_until_under_partitioned", |t| {
        figure(t.capacity.forecast.and_then(|f| f.days_until_under_partitioned))
    }),
    ("days_at_most", |t| figure(t.capacity.forecast.and_then(|f| f.days_at_most))),
    ("proven_growth_ratio", |t| measure(t.proven_growth_ratio)),
    ("skew_ratio", |t| measure(t.skew_ratio)),
    ("replication_factor", |t| figure(t.capacity.replication.as_ref().map(|r| r.factor))),
    ("projected_disk_bytes", |t| figure(t.capacity.disk.projected_bytes.map(f64::round))),
    ("lag", |t| figure(largest_lag(t))),
    ("groups", |t| words(t.groups.iter().map(|group| &group.group))),
    ("sizing_group", |t| words(t.sizing.iter().filter_map(|sizing| sizing.group.as_ref()))),
    ("processing_seconds", |t| {
        measure(t.sizing.as_ref().and_then(|s| s.processing_time?.estimate))
    }),
    ("processing_basis", |t| {
        figure(t.sizing.as_ref().and_then(|s| Some(s.processing_time?.basis)))
    }),
    ("recommended_consumers", |t| {
        figure(t.groups.iter().filter_map(|g| g.recommended_consumers).max())
    }),
    ("findings", |t| words(t.findings.iter().map(|finding| finding.kind.into_str()))),
    ("actions", |t| words(t.capacity.actions.iter().map(|action| &action.summary))),
    ("command", |t| words(t.capacity.actions.iter().filter_map(|action| action.command.as_ref()))),
    ("explanation", |t| cell(&t.explanation)),
    ("stale", |t| t.stale.to_string()),
    ("headroom", |t| t.headroom.to_string()),
    ("troubles", |t| words(t.troubles.iter().map(|trouble| trouble.into_str()))),
    ("accepted", |t| words(t.accepted.iter().map(|what| what.into_str()))),
    ("required_consumers", |t| figure(t.groups.iter().filter_map(|g| g.required_consumers).max())),
    ("growth", |t| figure(t.growth)),
    ("status_since", |t| figure(t.status_since.map(|since| since.0.rfc3339()))),
];

/// The columns before `time` and `caveats`, which keep their places as columns are added.
const BEFORE_TIME: usize = 34;

pub(super) fn render(review: &Review) -> anyhow::Result<String> {
    // A sheet has no banner, so each row says that it is simulated, stale or a what-if.
    let banners = summary::banners(review);
    let about = [review.time.rfc3339(), words(banners.iter().map(|banner| banner.title))];
    let mut writer = csv::Writer::from_writer(Vec::new());
    let (first, last) = COLUMNS.split_at(BEFORE_TIME);
    let name = |column: &Column| column.0;
    writer.write_record(
        first.iter().map(name).chain(["time", "caveats"]).chain(last.iter().map(name)),
    )?;
    for topic in &review.topics {
        let cell = |column: &Column| column.1(topic);
        writer.write_record(
            first.iter().map(cell).chain(about.clone()).chain(last.iter().map(cell)),
        )?;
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

/// Several texts in one cell.
fn words(parts: impl Iterator<Item = impl AsRef<str>>) -> String {
    parts.map(|part| cell(part.as_ref())).collect::<Vec<_>>().join(" | ")
}
