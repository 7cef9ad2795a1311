//! A question put to the review: more traffic, or another cluster size.

use serde::{Deserialize, Serialize};

use super::pattern::Pattern;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct WhatIf {
    /// The first factor. It takes the place of the configured growth, on `topics` or on all.
    pub growth: Option<f64>,
    pub topics: Option<Pattern>,
    /// Further factors, for other topics.
    #[serde(default)]
    pub also: Vec<Factor>,
    pub brokers: Option<u32>,
}

/// So many times the traffic, on the topics that match or else on all the others.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Factor {
    pub growth: f64,
    pub topics: Option<Pattern>,
}

impl WhatIf {
    /// One for each team of a large company.
    pub const MOST_FACTORS: usize = 50;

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
        let mut factors = factors.into_iter();
        let (growth, topics) = factors.next().map(|first| (first.growth, first.topics)).unzip();
        Ok(WhatIf { growth, topics: topics.flatten(), also: factors.collect(), brokers })
    }

    pub fn is_asked(&self) -> bool {
        self.growth.is_some() || self.brokers.is_some()
    }

    /// Each factor with its topics, in the order in which they are tried.
    pub fn factors(&self) -> impl Iterator<Item = (f64, Option<&Pattern>)> {
        let first = self.growth.map(|growth| (growth, self.topics.as_ref()));
        first.into_iter().chain(self.also.iter().map(|it| (it.growth, it.topics.as_ref())))
    }

    /// The factor that is asked about for a topic, if any is.
    pub fn growth_of(&self, topic: &str) -> Option<f64> {
        let mut factors = self.factors();
        factors.find(|(_, topics)| topics.is_none_or(|p| p.matches(topic))).map(|found| found.0)
    }

    /// A pattern that matches none of these topics. It would give today's advice under a false title.
    pub fn stray_pattern<'a>(
        &self,
        topics: impl Iterator<Item = &'a str> + Clone,
    ) -> Option<&Pattern> {
        let mut patterns = self.factors().filter_map(|(_, pattern)| pattern);
        patterns.find(|pattern| !topics.clone().any(|topic| pattern.matches(topic)))
    }
}
