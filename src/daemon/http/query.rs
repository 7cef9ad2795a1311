//! Reads what a query string asks of the review.

use partwise_core::model::change::Since;
use partwise_core::model::filter::Filter;
use partwise_core::model::review::Review;
use partwise_core::model::time::Seconds;
use partwise_core::model::what_if::{Factor, WhatIf};

use crate::output::report::{Extent, Form};

/// Far beyond any cluster, and few enough that listing them costs nothing.
const MOST_BROKERS: u32 = 10_000;
/// Beyond this it is a typing mistake.
const MOST_GROWTH: f64 = 1e6;
/// Compiling a pattern takes time in proportion.
const LONGEST_PATTERN: usize = 4_096;

const PARAMETERS: &str =
    "growth, topics, brokers, partitions, since, owner, topic, group and status";

/// A query as it was typed.
#[derive(Debug, Default)]
pub struct Query {
    pub form: Form,
    partitions: Vec<String>,
    /// Without its statuses, which may be misspelt.
    filter: Filter,
    statuses: Vec<String>,
    /// The first parameter that means nothing here. A slip would otherwise pass for an answer.
    unknown: Option<String>,
    /// These three are for the page's script.
    pub extent: Extent,
    pub details_of: Option<String>,
    pub is_to_save: bool,
}

/// Which review answers a query.
#[derive(Debug, Default, PartialEq)]
pub enum Question {
    #[default]
    Latest,
    Since(Seconds),
    WhatIf(WhatIf),
}

impl Query {
    /// The first `topics` goes with the first `growth`, the second with the second, and so on.
    pub fn parse(text: &str) -> Query {
        let (mut query, mut factors, mut patterns) = (Query::default(), Vec::new(), Vec::new());
        for (name, value) in form_urlencoded::parse(text.as_bytes()) {
            let trimmed = value.trim().to_owned();
            match &*name {
                "growth" => factors.push(trimmed),
                "topics" => patterns.push(trimmed),
                "brokers" => query.form.brokers = trimmed,
                "partitions" if trimmed.is_empty() => {}
                "partitions" => query.partitions.push(trimmed),
                "since" => query.form.since = trimmed,
                "lists" => query.extent = Extent::Whole,
                "lists_of" => query.extent = Extent::Group(value.into_owned()),
                "lists_of_topic" => query.extent = Extent::Topic(value.into_owned()),
                "saved" => query.is_to_save = true,
                "details_of" => query.details_of = Some(value.into_owned()),
                "owner" => query.filter.owners.push(value.into_owned()),
                "topic" => query.filter.topics.push(value.into_owned()),
                "group" => query.filter.groups.push(value.into_owned()),
                "status" => query.statuses.push(trimmed),
                other => _ = query.unknown.get_or_insert_with(|| other.to_owned()),
            }
        }
        let count = factors.len().max(patterns.len());
        factors.resize(count, String::new());
        patterns.resize(count, String::new());
        let typed = factors.into_iter().zip(patterns);
        query.form.factors = typed.filter(|(a, b)| !a.is_empty() || !b.is_empty()).collect();
        query
    }

    /// Whether the latest review answers it as it is.
    pub fn asks_nothing(&self) -> bool {
        self.form == Form::default()
            && self.partitions.is_empty()
            && self.filter.is_empty()
            && self.statuses.is_empty()
            && self.unknown.is_none()
    }

    /// What to narrow the answer to. Every name must be in the review, unless that has no data.
    pub fn filter(&self, review: &Review) -> Result<Filter, String> {
        let statuses = self.statuses.iter().map(|text| text.parse());
        let statuses =
            statuses.collect::<Result<_, String>>().map_err(|cause| format!("status: {cause}"))?;
        let filter = Filter { statuses, ..self.filter.clone() };
        if review.sampling.last_sample.is_some() {
            filter.check(review)?;
        }
        Ok(filter)
    }

    /// A field that a form left empty asks nothing.
    pub fn question(&self, review: &Review) -> Result<Question, String> {
        if let Some(name) = &self.unknown {
            let name: String = name.chars().take(100).collect();
            return Err(format!("{name:?} is no parameter; there are {PARAMETERS}"));
        }
        let typed = self.form.factors.iter().take(WhatIf::MOST_FACTORS + 1);
        let factors = typed.map(|(growth, topics)| factor(growth, topics));
        let brokers = field(
            ("brokers", &self.form.brokers),
            |text| text.parse().ok().filter(|brokers| (1..=MOST_BROKERS).contains(brokers)),
            &format!("a whole number from 1 to {MOST_BROKERS}"),
        )?;
        let what_if = WhatIf::new(factors.collect::<Result<_, _>>()?, brokers)?;
        let what_if = what_if.with_partitions(&self.partitions)?;
        let since = Some(&self.form.since).filter(|text| !text.is_empty());
        let since = since.map(|text| text.parse::<Since>()?.seconds_before(review.time));
        let since = since.transpose().map_err(|cause| format!("since: {cause}"))?;
        if since.is_some() && what_if.is_asked() {
            return Err("since can't go with a what-if, which has no past".to_owned());
        }
        if review.topics.is_empty() {
            return Ok(Question::Latest);
        }
        let what_if = what_if.applied_to(review.topics.iter().map(|it| &*it.topic))?;
        let topics = what_if.partitions.keys().map(ToString::to_string).collect();
        let named = Filter { topics, ..Filter::default() };
        named.check(review).map_err(|cause| format!("partitions: {cause}"))?;
        Ok(match since {
            _ if what_if.is_asked() => Question::WhatIf(what_if),
            Some(since) => Question::Since(since),
            None => Question::Latest,
        })
    }
}

fn field<T>(
    (name, text): (&str, &str),
    read: impl Fn(&str) -> Option<T>,
    expected: &str,
) -> Result<Option<T>, String> {
    let wrong = || format!("{name} must be {expected}, not {text:?}");
    (!text.is_empty()).then(|| read(text).ok_or_else(wrong)).transpose()
}

fn factor(growth: &str, topics: &str) -> Result<Factor, String> {
    if topics.len() > LONGEST_PATTERN {
        return Err(format!("topics is longer than the limit of {LONGEST_PATTERN} bytes"));
    }
    let topics = (!topics.is_empty()).then(|| topics.parse()).transpose();
    let topics = topics.map_err(|cause| format!("topics: {cause}"))?;
    let growth = field(
        ("growth", growth),
        |text| text.parse().ok().filter(|&growth| growth > 0.0 && growth <= MOST_GROWTH),
        &format!("a factor above 0 and up to {MOST_GROWTH}, such as 1.5"),
    )?;
    let growth =
        growth.ok_or("topics has a pattern without a factor; give it a growth, such as 1.5")?;
    Ok(Factor { growth, topics })
}

#[cfg(test)]
mod tests {
    use partwise_core::model::review::TopicReview;
    use partwise_core::model::time::{DAY, Time};

    use super::*;

    fn ask(query: &str) -> Result<Question, String> {
        let topic = |name: &str| TopicReview { topic: name.into(), ..TopicReview::default() };
        let (topics, time) = (vec![topic("orders.eu"), topic("refunds")], Time(10.0 * DAY));
        Query::parse(query).question(&Review { topics, time, ..Review::default() })
    }

    #[test]
    fn a_form_is_read_with_its_empty_fields_ignored() {
        assert_eq!(ask("growth=&topics=+&brokers="), Ok(Question::Latest));
        assert!(ask("grwoth=2").unwrap_err().starts_with("\"grwoth\" is no parameter"));
        assert_eq!(ask("since=2h"), Ok(Question::Since(7_200.0)));
        assert_eq!(ask("since=1970-01-08"), Ok(Question::Since(3.0 * DAY)));
        let orders = Factor { growth: 1.5, topics: r"orders\..*".parse().ok() };
        let factors = vec![orders, Factor { growth: 2.0, topics: None }];
        let expected = WhatIf { factors, brokers: Some(5), ..WhatIf::default() };
        let query = "growth=2&topics=&growth=1.5&topics=orders%5C..*&growth=&topics=&brokers=5";
        assert_eq!(ask(query), Ok(Question::WhatIf(expected)));
    }

    #[test]
    fn a_what_if_keeps_only_the_factors_that_apply() {
        let shadowed = ask("growth=3&topics=orders.*&growth=5&topics=orders.eu").unwrap_err();
        assert!(
            shadowed.starts_with("topics orders.eu matches only topics that an earlier"),
            "{shadowed}"
        );
        let Ok(Question::WhatIf(what_if)) = ask("growth=3&topics=.*&growth=2") else { panic!() };
        assert_eq!(what_if.factors, [Factor { growth: 3.0, topics: ".*".parse().ok() }]);
    }

    #[test]
    fn nonsense_is_refused_by_name() {
        let queries = "growth=0 growth=-1 growth=NaN growth=inf growth=x growth=2&growth=3 brokers=0 \
                       brokers=10001 brokers=2.5 topics=* topics=orders&growth=3 since=7 \
                       partitions=3 partitions=orders.eu=0 partitions=order=3 \
                       since=18446744073709551615s1000ms since=1970-01-12 since=2h&growth=2 topics=refunds";
        for query in queries.split(' ') {
            let error = ask(query).unwrap_err();
            assert!(error.starts_with(query.split('=').next().unwrap()), "{query}: {error}");
        }
    }
}
