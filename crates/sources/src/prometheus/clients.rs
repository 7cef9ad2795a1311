//! Reads how busy applications say they are, and ties each series to a group.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use partwise_core::model::client_id::JavaClientId;
use partwise_core::model::client_metrics::{BusyReading, ClientMetric, ClientMetrics};
use partwise_core::model::observation::Member;
use partwise_core::model::policy::Policy;
use partwise_core::model::time::{MINUTE, Seconds, Time};
use partwise_core::model::{Name, NameMap};

use super::api::Api;
use super::series::Series;

/// Readings are this far apart.
pub const EVERY: Seconds = MINUTE;
/// Each is a mean over this long, which holds three scrapes at Prometheus' default interval.
const RANGE: Seconds = 3.0 * MINUTE;

/// Micrometer's name, and OpenTelemetry's.
const IO_WAIT: [&str; 2] =
    ["kafka_consumer_io_wait_time_ns_total", "kafka_consumer_io_wait_time_ns"];
const COMMITS: &str = "kafka_consumer_coordinator_commit_total";
const PROCESS_RATIO: &str = "kafka_stream_thread_process_ratio";
const TIMER_SECONDS: &str = "spring_kafka_listener_seconds_sum";
const TIMER_CALLS: &str = "spring_kafka_listener_seconds_count";
/// The labels that Spring's timer has with observation on. Only record listeners are observed.
const TIMER_GROUP: &str = "messaging_kafka_consumer_group";
const TIMER_TOPIC: &str = "messaging_source_name";
/// The labels that tell one process from another.
const POD: &str = "job, instance, pod";

/// The groups that there are, and what their members call themselves.
#[derive(Debug, Default)]
pub struct Directory {
    groups: BTreeSet<Name>,
    /// `None` for an id that several groups use.
    by_client_id: BTreeMap<Name, Option<Name>>,
    /// The groups of each `busy` expression.
    by_expression: BTreeMap<String, Vec<Name>>,
    /// Groups whose members' client ids are all known.
    described: BTreeSet<Name>,
}

impl Directory {
    /// Takes each group with its members, by their ids.
    pub fn of<'a>(
        groups: impl Iterator<Item = (&'a Name, &'a NameMap<Member>)>,
        policy: &Policy,
    ) -> Directory {
        let mut directory = Directory::default();
        for (name, members) in groups {
            directory.add(name, members.values(), policy);
        }
        directory
    }

    fn add<'a>(
        &mut self,
        group: &Name,
        members: impl Iterator<Item = &'a Member>,
        policy: &Policy,
    ) {
        self.groups.insert(group.clone());
        for id in members.filter_map(|member| member.client_id.as_ref()) {
            let owner = self.by_client_id.entry(id.clone()).or_insert(Some(group.clone()));
            owner.take_if(|owner| owner != group);
            self.described.insert(group.clone());
        }
        if let Some(expression) = &policy.group(group).busy {
            self.by_expression.entry(expression.clone()).or_default().push(group.clone());
        }
    }

    /// By its members if they are known, and otherwise by the id that each client takes by default.
    fn group_of(&self, client_id: &str) -> Option<&Name> {
        if let Some(owner) = self.by_client_id.get(client_id) {
            return owner.as_ref();
        }
        let name = JavaClientId::parse(client_id)?.group()?;
        self.groups.get(&*name).filter(|group| !self.described.contains(*group))
    }
}

/// The readings at `from`, and at every [`EVERY`] after it up to `to`. A rule's expression that fails
/// costs only its own readings, and its error comes back with the rest.
pub fn read(
    api: &mut Api,
    directory: &Directory,
    from: Time,
    to: Time,
) -> Result<(Vec<ClientMetrics>, Vec<String>)> {
    let selector = api.settings().client_selector.clone();
    let over = |names: &[&str]| selector.among("__name__", names.iter().copied()).over(RANGE);
    // Of the copies that replicas of Prometheus keep, one counts.
    let by_client =
        |inner: String| format!("max by ({POD}, client_id, thread_id, kafka_version) ({inner})");
    let mut ask = |query: String| api.range(&query, from, to, EVERY);
    let mut sums = Sums::default();

    let waits = ask(by_client(format!("1 - rate({}) / 1e9", over(&IO_WAIT))))?;
    let mut pods: BTreeMap<Pod, BTreeSet<Option<&Name>>> = BTreeMap::new();
    for series in &waits {
        let group = directory.group_of(series.label("client_id"));
        pods.entry(pod(series)).or_default().insert(group);
        group
            .into_iter()
            .for_each(|group| sums.add_share((group, ClientMetric::IoWait, ""), series));
    }
    for series in ask(by_client(format!("avg_over_time({})", over(&[PROCESS_RATIO]))))? {
        let group = directory.group_of(&format!("{}-consumer", series.label("thread_id")));
        if let Some(group) = group.filter(|_| has_a_true_ratio(series.label("kafka_version"))) {
            sums.add_share((group, ClientMetric::StreamsRatio, ""), &series);
        }
    }

    let by_listener = |name: &str| {
        let labels = format!("{POD}, {TIMER_GROUP}, {TIMER_TOPIC}, name, spring_kafka_listener_id");
        let one_copy =
            format!("max without (replica, prometheus_replica) (rate({}))", over(&[name]));
        format!("sum by ({labels}) ({one_copy})")
    };
    let timers = ask(by_listener(TIMER_SECONDS))?;
    let unobserved = timers.iter().any(|series| series.label(TIMER_GROUP).is_empty());
    // Without observation, a listener belongs to the only group of its pod, or to the one named as it is.
    let listener_group = |series: &Series| match series.label(TIMER_GROUP) {
        "" => {
            let here = pods.get(&pod(series))?;
            let id = series.label("name").rsplit_once('-').map_or("", |(id, _)| id);
            let fits = |group: &&Name| here.len() == 1 || ***group == *id;
            here.iter().copied().flatten().find(fits)
        }
        name => directory.groups.get(name),
    };
    for series in &timers {
        let Some(group) = listener_group(series) else { continue };
        let calls = series.label(TIMER_GROUP).is_empty().then_some((0.0, 0.0));
        sums.add(
            (group, ClientMetric::SpringTimer, series.label(TIMER_TOPIC)),
            series,
            |sum, seconds| {
                (sum.busy, sum.threads, sum.calls_and_commits) =
                    (sum.busy + seconds, sum.threads + 1, calls);
            },
        );
    }
    if unobserved {
        for series in &ask(by_listener(TIMER_CALLS))? {
            sums.count(listener_group(series), series, |(calls, _)| calls);
        }
        for series in &ask(by_client(format!("rate({})", over(&[COMMITS]))))? {
            sums.count(directory.group_of(series.label("client_id")), series, |(_, commits)| {
                commits
            });
        }
    }

    let mut errors = Vec::new();
    for (expression, groups) in &directory.by_expression {
        // The line end keeps a comment at the end of the expression from hiding the rest.
        match ask(format!("avg_over_time(({expression}\n)[{RANGE}s:15s])")) {
            Ok(found) => {
                for series in &found {
                    let own = |group: &&Name| match series.label("group") {
                        "" => groups.len() == 1,
                        name => ***group == *name,
                    };
                    let key = |group| (group, ClientMetric::Expression, "");
                    groups
                        .iter()
                        .find(own)
                        .into_iter()
                        .for_each(|group| sums.add_share(key(group), series));
                }
                if groups.len() > 1 && found.iter().any(|series| series.label("group").is_empty()) {
                    let (one, other) = (&groups[0], &groups[1]);
                    errors.push(format!("{one} and {other} share a `busy` expression, so its series need the label `group`"));
                }
            }
            Err(error) => errors.push(format!("the `busy` expression of {}: {error:#}", groups[0])),
        }
    }
    Ok((sums.finish(), errors))
}

type Pod = [String; 3];

fn pod(series: &Series) -> Pod {
    ["job", "instance", "pod"].map(|label| series.label(label).to_owned())
}

/// Before Kafka 4.3, the process ratio covers only a thread's last loop.
fn has_a_true_ratio(version: &str) -> bool {
    let mut numbers = version.split(['.', '-']).map(|number| number.parse::<u32>().ok());
    // Confluent's release 8.3 is Kafka's 4.3.
    let confluent = if version.ends_with("-ccs") || version.ends_with("-ce") { 4 } else { 0 };
    (numbers.next().flatten(), numbers.next().flatten()) >= (Some(4 + confluent), Some(3))
}

/// A group, a metric, and a topic or nothing.
type Key<'a> = (&'a Name, ClientMetric, &'a str);

/// By the time in milliseconds.
#[derive(Default)]
struct Sums(BTreeMap<i64, BTreeMap<Name, Vec<BusyReading>>>);

impl Sums {
    fn add(
        &mut self,
        (group, metric, topic): Key,
        series: &Series,
        add: impl Fn(&mut BusyReading, f64),
    ) {
        for point in series.points.iter().filter(|point| point.value.is_finite()) {
            let moment = self.0.entry((point.time.0 * 1e3).round() as i64).or_default();
            let readings = moment.entry(group.clone()).or_default();
            let topic = Some(topic).filter(|topic| !topic.is_empty()).map(Name::from);
            let known = readings.iter().position(|sum| sum.metric == metric && sum.topic == topic);
            let index = known.unwrap_or_else(|| {
                readings.push(BusyReading {
                    metric,
                    topic,
                    busy: 0.0,
                    threads: 0,
                    calls_and_commits: None,
                });
                readings.len() - 1
            });
            add(&mut readings[index], point.value.max(0.0));
        }
    }

    /// Adds a series that is one thread's busy share.
    fn add_share(&mut self, key: Key, series: &Series) {
        self.add(key, series, |sum, share| {
            (sum.busy, sum.threads) = (sum.busy + share, sum.threads + 1)
        });
    }

    /// Adds a series to the calls or the commits of a group's listener.
    fn count(
        &mut self,
        group: Option<&Name>,
        series: &Series,
        which: fn(&mut (f64, f64)) -> &mut f64,
    ) {
        let Some(group) = group else { return };
        self.add((group, ClientMetric::SpringTimer, ""), series, |sum, rate| {
            sum.calls_and_commits.iter_mut().for_each(|counts| *which(counts) += rate);
        });
    }

    fn finish(self) -> Vec<ClientMetrics> {
        let metrics = |(millis, mut groups): (i64, BTreeMap<Name, Vec<BusyReading>>)| {
            groups.values_mut().for_each(|readings| readings.retain(|reading| reading.threads > 0));
            groups.retain(|_, readings| !readings.is_empty());
            ClientMetrics { time: Time(millis as f64 / 1e3), seconds: RANGE, groups }
        };
        self.0.into_iter().map(metrics).filter(|metrics| !metrics.groups.is_empty()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn directory(groups: &[(&str, &[&str])]) -> Directory {
        let mut directory = Directory::default();
        for (group, ids) in groups {
            let member = |id: &&str| Member { client_id: Some((*id).into()), ..Member::default() };
            let members: Vec<Member> = ids.iter().map(member).collect();
            directory.add(&(*group).into(), members.iter(), &Policy::default());
        }
        directory
    }

    #[test]
    fn default_client_ids_name_their_groups() {
        let known = directory(&[("pay", &[]), ("pay-2", &[]), ("connect-s3", &[])]);
        let group = |id: &str| known.group_of(id).map(|name| &**name);
        let thread = "pay-52739914-e2ee-444a-8b5d-3dd068048f38-StreamThread-1";
        assert_eq!(group("consumer-pay-2"), Some("pay"));
        assert_eq!(group("consumer-pay-2-7"), Some("pay-2"));
        assert_eq!(group("connector-consumer-s3-0"), Some("connect-s3"));
        assert_eq!(group(&format!("{thread}-consumer")), Some("pay"));
        assert_eq!(group(&format!("{thread}-restore-consumer")), None);
    }

    #[test]
    fn members_settle_it_where_they_are_known_and_a_shared_id_is_nobodys() {
        let known = directory(&[("pay", &["app", "pay-0"]), ("ship", &["app"])]);
        let group = |id| known.group_of(id).map(|name| &**name);
        assert_eq!(["pay-0", "app", "consumer-pay-1"].map(group), [Some("pay"), None, None]);
    }

    #[test]
    fn the_process_ratio_is_believed_from_kafka_4_3() {
        let versions = ["4.3.0", "5.0.1", "8.3.0-ccs", "4.2.9", "7.9.0-ccs", "unknown", ""];
        assert_eq!(versions.map(has_a_true_ratio), [true, true, true, false, false, false, false]);
    }
}
