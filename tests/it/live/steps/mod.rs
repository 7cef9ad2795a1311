//! Steps, carried out as they are printed, do no harm. A change without them is caught.

mod clients;
mod commands;
mod operator;

use std::time::Duration;

use rdkafka::admin::{NewTopic, TopicReplication};
use serde_json::{Value, json};
use tempfile::TempDir;

use self::clients::{Handled, KEYS, Orders, Sender};
use self::operator::Operator;
use super::watch::{findings, including};
use crate::support::kafka::{Cluster, PATIENCE, eventually, release};
use crate::support::partwise::{Daemon, topic};
use crate::support::prometheus::Prometheus;

/// Watches what starts with `prefix`. The group `slow` is declared to take so long for a message.
fn daemon(prefix: &str, slow: &str, millis: u64) -> Daemon {
    let config = format!(
        "[advice]\ninterval = '1s'\npeak_window = '20s'\n\
         [sampling]\ninterval = '1s'\n{}\n\
         [[groups]]\nmatch = '{slow}'\nprocessing_time = '{millis}ms'",
        including(prefix)
    );
    Daemon::run(&Cluster::shared().bootstrap(), &config)
}

fn action<'a>(review: &'a Value, name: &str, kind: &str) -> &'a Value {
    let mut actions = topic(review, name)["actions"].as_array().into_iter().flatten();
    actions.find(|action| action["kind"] == kind).unwrap_or(&Value::Null)
}

fn steps(action: &Value) -> &[Value] {
    action["steps"].as_array().map_or(&[], Vec::as_slice)
}

/// Waits for steps that grow the topic.
fn advice_to_grow(daemon: &Daemon, name: &str, also: impl Fn(&Value) -> bool) -> Value {
    let review = daemon.wait_for("steps that grow the topic", PATIENCE, |review| {
        let steps = steps(action(review, name, "add_partitions"));
        steps.iter().any(|step| step["kind"] == "grow_topics") && also(topic(review, name))
    });
    action(&review, name, "add_partitions").clone()
}

/// With default settings, a consumer that starts before the first message may still begin after it.
fn start_at_zero(group: &str, name: &str) {
    crate::support::workload::commit(Cluster::shared(), group, name, &[(0, 0), (1, 0)]);
}

#[track_caller]
fn assert_handles_all(handled: &Handled, orders: &Orders) {
    eventually("every message to be handled", || {
        handled.missing(orders.sent()).is_empty().then_some(())
    });
}

/// The consumers have just started, so they would not look for new partitions for five minutes. Each
/// new producer finds them at once.
#[test]
fn growth_by_the_steps_skips_and_reorders_nothing_and_has_worked() {
    let (cluster, name) = (Cluster::shared(), "stepwise.orders");
    cluster.create_topic(name, 2, 1);
    let daemon = daemon("stepwise", "stepwise-billing", 100);
    let mut operator = Operator::new(cluster, &daemon);
    let (orders, billing, history) = <(Orders, Handled, Handled)>::default();
    start_at_zero("stepwise-billing", name);
    start_at_zero("stepwise-history", name);
    let handled = billing.clone();
    operator.run_group("stepwise-billing", 2, move |members, _| {
        handled.librdkafka(cluster, ("stepwise-billing", members), name, Duration::from_millis(100))
    });
    let handled = history.clone();
    operator.run_group("stepwise-history", 1, move |members, _| {
        let arguments = [&cluster.bootstrap(), "stepwise-history", &members.to_string(), name];
        handled.java("DefaultConsumers", &arguments)
    });
    let sent = orders.clone();
    operator.run_producers(move |_| sent.produce(cluster, name, 0.0, 32.0));

    let advice = advice_to_grow(&daemon, name, |topic| {
        let groups = topic["groups"].as_array().unwrap();
        let has_backlog = groups.iter().any(|group| group["lag_seconds"].as_f64() > Some(14.0));
        has_backlog && groups.iter().all(|group| group["members"] != 0)
    });
    assert_eq!(advice["command"], Value::Null, "no command stands alone");
    for (place, step) in steps(&advice).iter().enumerate() {
        let review = daemon.review();
        let shown = steps(action(&review, name, "add_partitions"));
        let next = shown.iter().position(|step| step["state"] == "next");
        assert!(next >= Some(place), "step {place} is due, and the review has {shown:#?}");
        operator.take(step);
    }

    let review = daemon.review();
    let verdict = &topic(&review, name)["verdicts"][0];
    assert_eq!(verdict["outcome"], "worked", "{verdict:#}");
    assert_eq!((&verdict["to"], &verdict["skipped"]), (&advice["partitions"], &json!([])));
    operator.stop_producers();
    for handled in [billing, history] {
        assert_handles_all(&handled, &orders);
        assert_eq!(handled.out_of_order(), [0; 0]);
    }
}

#[test]
fn a_bare_alter_raises_the_alarm_and_the_skipped_offsets_are_named_and_read_again() {
    let (cluster, name, group) = (Cluster::shared(), "bare.orders", "bare-history");
    cluster.create_topic(name, 2, 1);
    let daemon = daemon("bare", group, 1);
    let prometheus = Prometheus::scraping(&daemon.address, None);
    let mut operator = Operator::new(cluster, &daemon);
    let (orders, history) = <(Orders, Handled)>::default();
    start_at_zero(group, name);
    let handled = history.clone();
    operator.run_group(group, 1, move |members, _| {
        handled.librdkafka(cluster, (group, members), name, Duration::ZERO)
    });
    let sent = orders.clone();
    let produce = move |_: &_| sent.produce(cluster, name, 0.0, 30.0);
    operator.run_producers(produce.clone());
    daemon.wait_for_status(name, "ok", PATIENCE);

    let servers = cluster.bootstrap();
    let alter = format!("kafka-topics.sh --bootstrap-server {servers} --alter --topic {name}");
    operator.shell.run(&format!("{alter} --partitions 4"));
    operator.stop_producers();
    operator.run_producers(produce);
    let firing =
        "ALERTS{alertname='PartwiseGroupAboutToSkip', alertstate='firing', severity='page'}";
    eventually("the alert", || prometheus.query(firing).pop());
    let review = daemon.review();
    assert!(findings(&review, name).contains(&"unowned_partitions"), "{review:#}");
    assert_eq!(topic(&review, name)["troubles"], json!(["losing_data"]));

    // A restart does what the consumer's next refresh of its metadata would.
    operator.take(&json!({"kind": "restart_group", "group": group, "moves": [], "wait": "true"}));
    let review = daemon.wait_for("both partitions' skipped offsets", PATIENCE, |review| {
        topic(review, name)["verdicts"][0]["skipped"][0]["partitions"][1].is_object()
    });
    operator.stop_producers();
    let verdict = &topic(&review, name)["verdicts"][0];
    let ranges = verdict["skipped"][0]["partitions"].as_array().unwrap();
    let sum = |field: &str| ranges.iter().map(|range| range[field].as_u64().unwrap()).sum::<u64>();
    eventually("the last message", || {
        history.numbers().contains(&(orders.sent() - 1)).then_some(())
    });
    let lost = history.missing(orders.sent()).len() as u64;
    assert!(sum("unowned_messages") > 0, "{verdict:#}");
    assert!(
        (sum("unowned_messages")..=sum("before_offset")).contains(&lost),
        "{lost}: {verdict:#}"
    );
    assert!(daemon.metric("group_skipped_messages", &[("group", group)]) >= Some(lost as f64));

    let remedy = steps(action(&review, name, "read_new_partitions"));
    assert!(!remedy.is_empty(), "{review:#}");
    remedy.iter().for_each(|step| operator.take(step));
    assert_handles_all(&history, &orders);
    assert!(!findings(&daemon.review(), name).contains(&"offsets_skipped"));
}

/// The members are declared to work side by side, which with one partition each they do.
#[test]
fn a_stand_in_holds_a_partition_for_the_test_and_loses_nothing() {
    let (cluster, name, group) = (Cluster::shared(), "held.orders", "held-billing");
    cluster.create_topic(name, 2, 1);
    let config = format!(
        "[advice]\ninterval = '1s'\npeak_window = '20s'\n[sampling]\ninterval = '1s'\n{}\n\
         [[groups]]\nmatch = '{group}'\nparallelism = 'partition'",
        including("held")
    );
    let daemon = Daemon::run(&cluster.bootstrap(), &config);
    let mut operator = Operator::new(cluster, &daemon);
    let (orders, billing) = <(Orders, Handled)>::default();
    start_at_zero(group, name);
    let handled = billing.clone();
    operator.run_group(group, 2, move |members, _| {
        handled.librdkafka(cluster, (group, members), name, Duration::from_millis(20))
    });
    let sent = orders.clone();
    operator.run_producers(move |_| sent.produce(cluster, name, 0.0, 130.0));

    let holds = |step: &Value| step["kind"] == "hold_partitions";
    let advice =
        advice_to_grow(&daemon, name, |topic| steps(&topic["actions"][0]).iter().any(holds));
    let place = steps(&advice).iter().position(holds).unwrap();
    steps(&advice)[..=place].iter().for_each(|step| operator.take(step));
    let review = daemon.review();
    let reader = &topic(&review, name)["groups"][0];
    assert_eq!((&reader["members"], &reader["stalled"]), (&json!(2), &json!(false)), "{reader:#}");

    operator.stop_producers();
    daemon.wait_for("the stand-in to leave", 2 * PATIENCE, |review| {
        topic(review, name)["groups"][0]["members"] == 1
    });
    operator.take(&json!({"kind": "scale_group", "group": group, "consumers": 2, "moves": [], "wait": "true"}));
    assert_handles_all(&billing, &orders);
}

/// Every order finds its customer, before the change and after it.
fn a_join_survives_its_steps(prefix: &'static str, cleanup_policy: &str, protocol: &'static str) {
    let cluster = Cluster::shared();
    let [name, table, group] = ["orders", "customers", "app"].map(|it| format!("{prefix}-{it}"));
    let new = |name| NewTopic::new(name, 2, TopicReplication::Fixed(1));
    cluster.create_topics(&[new(&name), new(&table).set("cleanup.policy", cleanup_policy)]);
    let sender = Sender::new(cluster);
    (0..KEYS).for_each(|number| sender.send_numbered(&table, number));
    drop(sender);
    let daemon = daemon(prefix, &group, 100);
    let mut operator = Operator::new(cluster, &daemon);
    let (orders, joined) = <(Orders, Handled)>::default();
    let (handled, names) = (joined.clone(), [group.clone(), name.clone(), table]);
    operator.run_group(&group, 2, move |threads, moves| {
        let ([group, name, table], state) = (&names, TempDir::new().unwrap());
        let (servers, threads) = (cluster.bootstrap(), threads.to_string());
        let folder = state.path().to_str().unwrap();
        let arguments = [&servers, group, &threads, name, moves.of(table), folder, protocol, "100"];
        Box::new((handled.java("JoiningStream", &arguments), state))
    });
    let (sent, stream) = (orders.clone(), name.clone());
    operator.run_producers(move |_| sent.produce(cluster, &stream, 0.0, 20.0));

    let advice = advice_to_grow(&daemon, &name, |topic| topic["groups"][0]["members"] == 2);
    let before_the_verdict = steps(&advice).iter().filter(|it| it["until"]["kind"] != "verdict");
    before_the_verdict.for_each(|step| operator.take(step));

    let after = orders.sent() + 2 * KEYS;
    eventually("orders for every key", || (orders.sent() > after).then_some(()));
    operator.stop_producers();
    assert_handles_all(&joined, &orders);
    assert_eq!(joined.out_of_order(), [0; 0]);
}

#[test]
fn a_streams_join_with_a_compacted_table_runs_again_after_its_steps() {
    a_join_survives_its_steps("joining", "compact", "classic");
}

#[test]
fn so_does_one_on_the_streams_protocol_whose_table_is_not_compacted() {
    let protocol = if release() >= (4, 2) { "streams" } else { "classic" };
    a_join_survives_its_steps("pairing", "delete", protocol);
}
