//! A question put to the review: more traffic, another cluster size, or partition counts of one's own.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Name;
use super::pattern::Pattern;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct WhatIf {
    /// The first that matches a topic applies to it, on top of the configured growth.
    pub factors: Vec<Factor>,
    pub brokers: Option<u32>,
    /// The counts to give some topics. The others then keep theirs.
    pub partitions: BTreeMap<Name, u32>,
}

/// So many times the traffic, on the topics that match or else on all the others.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Factor {
    pub growth: f64,
    pub topics: Option<Pattern>,
}

impl WhatIf {
    /// One for each team of a large company.
    pub const MOST_FACTORS: usize = 50;

    /// Far beyond any cluster.
    const MOST_PARTITIONS: u32 = 100_000;

    pub fn new(mut factors: Vec<Factor>, brokers: Option<u32>) -> Result<WhatIf, String> {
        if factors.iter().filter(|factor| factor.topics.is_none()).count() > 1 {
            return Err("growth can have only one factor for all topics; say which topics the others are for".into());
        }
        if factors.len() > Self::MOST_FACTORS {
            return Err(format!(
                "growth has more than the limit of {} factors",
                Self::MOST_FACTORS
            ));
        }
        // The first that matches applies, so the one for all topics must be the last.
        factors.sort_by_key(|factor| factor.topics.is_none());
        Ok(WhatIf { factors, brokers, partitions: BTreeMap::new() })
    }

    /// So many times the traffic on every topic.
    pub fn growth(growth: f64) -> WhatIf {
        WhatIf { factors: vec![Factor { growth, topics: None }], ..WhatIf::default() }
    }

    /// Adds counts as they are typed: `orders=12`.
    pub fn with_partitions(mut self, counts: &[String]) -> Result<WhatIf, String> {
        for text in counts {
            let parts = text.rsplit_once('=').and_then(|(topic, count)| {
                let count = count.trim().parse().ok()?;
                (1..=Self::MOST_PARTITIONS).contains(&count).then_some((topic.trim(), count))
            });
            let Some((topic, count)) = parts else {
                let most = Self::MOST_PARTITIONS;
                return Err(format!(
                    "partitions must be a topic and a count from 1 to {most}, such as orders=12, not {text:?}"
                ));
            };
            if self.partitions.insert(topic.into(), count).is_some_and(|other| other != count) {
                return Err(format!("partitions has two counts for {topic:?}"));
            }
        }
        Ok(self)
    }

    pub fn is_asked(&self) -> bool {
        !self.factors.is_empty() || self.brokers.is_some() || !self.partitions.is_empty()
    }

    /// The factor that is asked about for a topic, if any is.
    pub fn growth_of(&self, topic: &str) -> Option<f64> {
        Some(self.factors[self.place_for(topic)?].growth)
    }

    fn place_for(&self, topic: &str) -> Option<usize> {
        let applies = |factor: &Factor| factor.topics.as_ref().is_none_or(|it| it.matches(topic));
        self.factors.iter().position(applies)
    }

    /// Leaves only factors that apply to one of these topics. A pattern that applies to none is refused,
    /// since it would give other advice than its title says.
    pub fn applied_to<'a>(
        mut self,
        topics: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<WhatIf, String> {
        let applied: BTreeSet<usize> = topics.clone().filter_map(|it| self.place_for(it)).collect();
        let Some(place) = (0..self.factors.len()).find(|it| !applied.contains(it)) else {
            return Ok(self);
        };
        // The factor for all the other topics is the last, and there may be no others.
        let Some(pattern) = self.factors.remove(place).topics else { return Ok(self) };
        Err(if topics.clone().any(|topic| pattern.matches(topic)) {
            format!(
                "topics {pattern} matches only topics that an earlier pattern has taken; the first that matches applies, so put it first"
            )
        } else {
            format!("topics {pattern} matches the whole name of no topic")
        })
    }
}
