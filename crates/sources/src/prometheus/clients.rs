//! Reads how busy applications say they are, and ties each series to a group.

mod directory;
mod sums;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use partwise_core::model::Name;
use partwise_core::model::client_metrics::{ClientMetric, ClientMetrics};
use partwise_core::model::time::{MINUTE, Seconds, Time};

pub use self::directory::Directory;
use self::sums::{Key, Sums};
use super::api::Api;
use super::series::Series;

/// Readings are this far apart.
pub const EVERY: Seconds = MINUTE;
/// Each is a mean over this long, which holds three scrapes at Prometheus' default interval.
const RANGE: Seconds = 3.0 * MINUTE;

/// Of each metric, Micrometer's name and OpenTelemetry's.
const IO_WAIT: [&str; 2] =
    ["kafka_consumer_io_wait_time_ns_total", "kafka_consumer_io_wait_time_ns"];
const COMMITS: [&str; 2] =
    ["kafka_consumer_coordinator_commit_total", "kafka_consumer_commit_total"];
const PROCESS_RATIO: &str = "kafka_stream_thread_process_ratio";
/// Spring's timer, with its units in a second. Micrometer's OTLP registry counts milliseconds.
const TIMERS: [(&str, f64); 2] =
    [("spring_kafka_listener_seconds", 1.0), ("spring_kafka_listener_milliseconds", 1e3)];
/// The labels that the timer has with observation on.
const TIMER_GROUP: &str = "messaging_kafka_consumer_group";
const TIMER_TOPIC: &str = "messaging_source_name";
/// The labels that tell one process from another.
const POD: [&str; 3] = ["job", "instance", "pod"];
/// Micrometer's label, and those in Strimzi's and the JMX exporter's rules for Connect.
const CLIENT_ID: [&str; 3] = ["client_id", "clientid", "clientId"];

#[derive(Default)]
pub struct Readings {
    pub metrics: Vec<ClientMetrics>,
    /// A `busy` expression that fails costs only its own readings.
    pub errors: Vec<String>,
    /// A line for each `busy` expression without series. Its application may just be stopped.
    pub unmatched: Vec<String>,
}

/// The readings at `from`, and at every [`EVERY`] after it up to `to`.
pub fn read(api: &mut Api, directory: &Directory, from: Time, to: Time) -> Result<Readings> {
    let mut reader = Reader { api, directory, from, to, sums: Sums::default() };
    let pods = reader.read_io_wait()?;
    reader.read_process_ratio()?;
    reader.read_timers(&pods)?;
    let mut readings = Readings::default();
    for (expression, groups) in &directory.by_expression {
        reader.read_expression(expression, groups, &mut readings);
    }
    readings.metrics = reader.sums.finish(RANGE);
    Ok(readings)
}

struct Reader<'a> {
    api: &'a mut Api,
    directory: &'a Directory,
    from: Time,
    to: Time,
    sums: Sums,
}

/// The groups of each pod's consumers. `None` stands for a consumer whose group is not known.
type Pods<'a> = BTreeMap<[String; 3], BTreeSet<Option<&'a Name>>>;

impl<'a> Reader<'a> {
    fn ask(&mut self, query: &str) -> Result<Vec<Series>> {
        self.api.range(query, self.from, self.to, EVERY)
    }

    fn over(&self, metric: &str) -> String {
        self.api.settings().client_selector.named(metric).over(RANGE)
    }

    fn rate_of_either(&self, names: [&str; 2]) -> String {
        names.map(|metric| format!("rate({})", self.over(metric))).join(" or ")
    }

    /// One series for each client, of the copies that replicas of Prometheus keep.
    fn ask_by_client(&mut self, query: &str) -> Result<Vec<Series>> {
        let labels = [POD, CLIENT_ID].concat().join(", ");
        self.ask(&format!("max by ({labels}, thread_id, kafka_version) ({query})"))
    }

    fn client_group(&self, series: &Series) -> Option<&'a Name> {
        let id = CLIENT_ID.iter().find_map(|label| series.labels.get(*label))?;
        self.directory.group_of(id)
    }

    fn read_io_wait(&mut self) -> Result<Pods<'a>> {
        let waits = self.rate_of_either(IO_WAIT);
        let mut pods = Pods::new();
        for series in self.ask_by_client(&format!("1 - ({waits}) / 1e9"))? {
            let group = self.client_group(&series);
            pods.entry(pod(&series)).or_default().insert(group);
            if let Some(group) = group {
                self.sums
                    .add_share(Key { group, metric: ClientMetric::IoWait, topic: "" }, &series);
            }
        }
        Ok(pods)
    }

    fn read_process_ratio(&mut self) -> Result<()> {
        for series in self.ask_by_client(&format!("avg_over_time({})", self.over(PROCESS_RATIO)))? {
            let consumer = format!("{}-consumer", series.label("thread_id"));
            if let Some(group) = self.directory.group_of(&consumer)
                && has_a_true_ratio(series.label("kafka_version"))
            {
                let key = Key { group, metric: ClientMetric::StreamsRatio, topic: "" };
                self.sums.add_share(key, &series);
            }
        }
        Ok(())
    }

    /// The timer's time, and the calls and commits that show whether it times records or batches.
    fn read_timers(&mut self, pods: &Pods<'a>) -> Result<()> {
        let times = TIMERS
            .map(|(name, units)| format!("rate({}) / {units}", self.over(&format!("{name}_sum"))));
        let timers = self.ask_by_listener(&times.join(" or "))?;
        if timers.is_empty() {
            return Ok(());
        }
        for series in &timers {
            if let Some(group) = self.listener_group(series, pods) {
                let topic = series.label(TIMER_TOPIC);
                self.sums
                    .add_share(Key { group, metric: ClientMetric::SpringTimer, topic }, series);
            }
        }
        let calls =
            TIMERS.map(|(name, _)| format!("rate({})", self.over(&format!("{name}_count"))));
        for series in self.ask_by_listener(&calls.join(" or "))? {
            if let Some(group) = self.listener_group(&series, pods) {
                self.sums.add_calls(group, &series);
            }
        }
        for series in self.ask_by_client(&self.rate_of_either(COMMITS))? {
            if let Some(group) = self.client_group(&series) {
                self.sums.add_commits(group, &series);
            }
        }
        Ok(())
    }

    fn ask_by_listener(&mut self, query: &str) -> Result<Vec<Series>> {
        let listener = [TIMER_GROUP, TIMER_TOPIC, "name", "spring_kafka_listener_id"];
        let labels = [&POD[..], &listener].concat().join(", ");
        self.ask(&format!(
            "sum by ({labels}) (max without (replica, prometheus_replica) ({query}))"
        ))
    }

    /// Without observation, a listener belongs to the only group of its pod, or to the one named as it is.
    fn listener_group(&self, series: &Series, pods: &Pods<'a>) -> Option<&'a Name> {
        if let Some(name) = series.labels.get(TIMER_GROUP) {
            return self.directory.groups.get(name.as_str());
        }
        let here = pods.get(&pod(series))?;
        let id = series.label("name").rsplit_once('-').map_or("", |(id, _)| id);
        here.iter().copied().flatten().find(|group| here.len() == 1 || ***group == *id)
    }

    /// `groups` are those whose rules have this expression. There is at least one.
    fn read_expression(&mut self, expression: &str, groups: &[Name], readings: &mut Readings) {
        let subject = format!("the `busy` expression of {}", groups[0]);
        // The line end keeps a comment at the end of the expression from hiding the rest.
        let found = match self.ask(&format!("avg_over_time(({expression}\n)[{RANGE}s:15s])")) {
            Ok(found) => found,
            Err(error) => return readings.errors.push(format!("{subject}: {error:#}")),
        };
        if found.is_empty() {
            readings.unmatched.push(format!("{subject} matches no series"));
        }
        for series in &found {
            let group = match (series.labels.get("group"), groups) {
                (Some(name), _) => groups.iter().find(|group| ***group == **name),
                (None, [only]) => Some(only),
                (None, _) => None,
            };
            if let Some(group) = group {
                self.sums
                    .add_share(Key { group, metric: ClientMetric::Expression, topic: "" }, series);
            }
        }
        if let [one, other, ..] = groups
            && found.iter().any(|series| !series.labels.contains_key("group"))
        {
            readings.errors.push(format!(
                "{one} and {other} share a `busy` expression, so its series need the label `group`"
            ));
        }
    }
}

fn pod(series: &Series) -> [String; 3] {
    POD.map(|label| series.label(label).to_owned())
}

/// Before Kafka 4.3, the process ratio covers only a thread's last loop.
fn has_a_true_ratio(version: &str) -> bool {
    let mut numbers = version.split(['.', '-']).map(|number| number.parse::<u32>().ok());
    // Confluent's release 8.3 is Kafka's 4.3.
    let confluent = if version.ends_with("-ccs") || version.ends_with("-ce") { 4 } else { 0 };
    (numbers.next().flatten(), numbers.next().flatten()) >= (Some(4 + confluent), Some(3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_process_ratio_is_believed_from_kafka_4_3() {
        let versions = ["4.3.0", "5.0.1", "8.3.0-ccs", "4.2.9", "7.9.0-ccs", "unknown", ""];
        assert_eq!(versions.map(has_a_true_ratio), [true, true, true, false, false, false, false]);
    }
}
