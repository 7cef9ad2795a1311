//! For tests: every view gives the same count of consumers to run, and the same count of partitions.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use partwise_core::model::review::{Review, TopicReview};
use regex::Regex;

use super::{Format, on_call, render, tables};
use crate::output::metrics::{self, DaemonStats, Scrape};

/// The ways in which a sentence asks for a count.
static CONSUMERS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:needs|takes) (?:at least )?(\d+) consumer|[Rr]un (\d+)").unwrap()
});
static PARTITIONS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"Grow from \d+ to (\d+)|new topic of (\d+)|--partitions (\d+)").unwrap()
});

fn counts(pattern: &Regex, text: &str) -> Vec<u32> {
    pattern.captures_iter(text).map(|it| it.extract::<1>().1[0].parse().unwrap()).collect()
}

fn cell(table: &tables::Table, title: &str) -> Option<u32> {
    let column = table.columns.iter().position(|column| column.title == title)?;
    Some(table.rows[0][column].trim_start_matches("≥ ").parse().unwrap())
}

pub fn assert_one_number(review: &Review) {
    let stats = DaemonStats { samples: 1, ..DaemonStats::default() };
    let mut scrape = Vec::new();
    metrics::write(&Scrape { review, stats: &stats, per_partition: false }, &mut scrape).unwrap();
    let scrape = String::from_utf8(scrape).unwrap();
    let metric = |series: String| -> Option<u32> {
        scrape.lines().find_map(|line| line.strip_prefix(&series)?.trim().parse().ok())
    };
    let sheet = render(review, Format::Csv).unwrap();
    let rows = csv::Reader::from_reader(sheet.as_bytes()).into_deserialize();
    let rows: Vec<BTreeMap<String, String>> = rows.map(Result::unwrap).collect();
    assert_eq!(rows.len(), review.topics.len());

    let mut by_group = BTreeMap::new();
    for (topic, row) in review.topics.iter().zip(rows) {
        let name = &topic.topic;
        let series = format!("partwise_topic_recommended_partitions{{topic=\"{name}\"}}");
        assert_eq!(metric(series), topic.recommended);
        assert_eq!(row["recommended"].parse().ok(), topic.recommended);
        assert_partitions_agree(review, topic);
        for group in &topic.groups {
            let count = group.recommended_consumers;
            assert_eq!(*by_group.entry(&group.group).or_insert(count), count, "{}", group.group);
            let labels = format!("group=\"{}\",topic=\"{name}\"", group.group);
            assert_eq!(metric(format!("partwise_group_recommended_consumers{{{labels}}}")), count);
            let table = tables::groups(&[(review, topic, group)], true);
            assert_eq!(cell(&table, "Needs"), count);

            let is_its = |of: &Option<_>| of.as_ref() == Some(&group.group);
            let mut said = counts(&CONSUMERS, &group.explanation);
            said.extend(cell(&table, "Change to"));
            for action in topic.capacity.actions.iter().filter(|it| is_its(&it.group)) {
                said.extend(counts(&CONSUMERS, &action.summary));
                said.extend(counts(&CONSUMERS, action.reason.as_deref().unwrap_or_default()));
                said.extend(counts(&CONSUMERS, action.arithmetic.as_deref().unwrap_or_default()));
                said.extend(action.consumers);
            }
            for finding in topic.findings.iter().filter(|it| is_its(&it.group)) {
                said.extend(counts(&CONSUMERS, &finding.message));
            }
            assert!(said.iter().all(|it| Some(*it) == count), "{said:?} for {count:?}: {topic:#?}");
        }
    }
    let screen = on_call::lines(review).into_iter().map(|(_, text)| text).collect::<String>();
    assert!(!screen.contains("required") && !screen.contains("ideal"), "{screen}");
}

fn assert_partitions_agree(review: &Review, topic: &TopicReview) {
    let table = tables::topics(&[(review, topic)]);
    assert_eq!(cell(&table, "Has"), Some(topic.partitions));
    assert_eq!(cell(&table, "Needs"), topic.required);
    let mut said = Vec::from_iter(cell(&table, "Change to"));
    for action in &topic.capacity.actions {
        said.extend(counts(&PARTITIONS, &action.summary));
        said.extend(counts(&PARTITIONS, action.command.as_deref().unwrap_or_default()));
        said.extend(action.partitions);
    }
    assert!(said.iter().all(|it| Some(*it) == topic.recommended), "{said:?}: {topic:#?}");
}
