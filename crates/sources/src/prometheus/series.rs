//! Series, as Prometheus answers with them.

use std::collections::BTreeMap;

use partwise_core::model::time::Time;
use serde::{Deserialize, Deserializer, de::Error};

pub type Labels = BTreeMap<String, String>;

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Series {
    #[serde(rename = "metric", default)]
    pub labels: Labels,
    /// Oldest first.
    #[serde(rename = "values", default)]
    pub points: Vec<Point>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    pub time: Time,
    /// It may be NaN.
    pub value: f64,
}

impl Point {
    /// The value as an offset or a count. Exporters write -1 or NaN for one that they do not have.
    pub fn whole(self) -> Option<i64> {
        (self.value >= 0.0 && self.value.is_finite()).then_some(self.value as i64)
    }
}

impl Series {
    /// Whatever order the points came in, and however often each did.
    pub fn in_order(labels: Labels, mut points: Vec<Point>) -> Series {
        points.sort_by(|a, b| a.time.0.total_cmp(&b.time.0));
        points.dedup_by_key(|point| point.time);
        Series { labels, points }
    }

    /// Keeps the points after `from` and up to `to`.
    pub fn keep_between(&mut self, from: Time, to: Time) {
        self.points.retain(|point| from < point.time && point.time <= to);
    }

    /// A label that is missing is empty, as in PromQL.
    pub fn label(&self, name: &str) -> &str {
        self.labels.get(name).map_or("", String::as_str)
    }

    /// The labels that say where it was scraped: all but its name and the exporter's `own`.
    pub fn target(&self, own: &[&str]) -> Labels {
        let of_target =
            |(name, _): &(&String, &String)| *name != "__name__" && !own.contains(&name.as_str());
        self.labels.iter().filter(of_target).map(|(k, v)| (k.clone(), v.clone())).collect()
    }
}

impl<'de> Deserialize<'de> for Point {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Point, D::Error> {
        let (time, value) = <(Time, &str)>::deserialize(input)?;
        Ok(Point { time, value: value.parse().map_err(D::Error::custom)? })
    }
}
