//! Applications' own metrics, under their usual names and labels.

use std::fmt::Write;

use serde_json::Value;

use super::history::{HOUR, START};
use super::import;
use super::store::Blocks;
use crate::support::partwise::topic;

/// One member that gets 8 messages a second and is 80% busy, with Spring's observation on.
struct Application {
    site: &'static str,
    client_label: &'static str,
    /// The timer's unit, and how many of it are timed each second.
    timed: (&'static str, f64),
    /// Each second. It commits five times a second.
    calls: f64,
}

const RECORDS: Application =
    Application { site: "records", client_label: "client_id", timed: ("seconds", 0.8), calls: 8.0 };

const APPLICATIONS: [Application; 4] = [
    RECORDS,
    Application {
        site: "other-names",
        client_label: "clientId",
        timed: ("milliseconds", 800.0),
        ..RECORDS
    },
    Application { site: "batches", calls: 5.0, ..RECORDS },
    Application { site: "empty-blocks", timed: ("seconds", 8.0 * 120e-6), ..RECORDS },
];

fn series(Application { site, client_label, timed: (unit, timed), calls }: &Application) -> String {
    let partition = r#"topic="orders",partition="0""#;
    let group = r#"consumergroup="billing""#;
    let client = format!(r#"{client_label}="consumer-billing-1""#);
    let timer = r#"messaging_kafka_consumer_group="billing",messaging_source_name="orders""#;
    let mut text = String::new();
    for second in (0..=HOUR).step_by(30) {
        let mut put = |metric: &str, labels: &str, first: f64, rate: f64| {
            let (value, time) = (first + rate * second as f64, START + second);
            writeln!(text, r#"{metric}{{site="{site}",{labels}}} {value} {time}"#).unwrap();
        };
        put("kafka_topic_partition_current_offset", partition, 1_002.0, 8.0);
        put("kafka_consumergroup_current_offset", &format!("{group},{partition}"), 1_000.0, 8.0);
        put("kafka_consumergroup_members", group, 1.0, 0.0);
        put("kafka_consumer_io_wait_time_ns_total", &client, 0.0, 0.2e9);
        put("kafka_consumer_coordinator_commit_total", &client, 0.0, 5.0);
        put(&format!("spring_kafka_listener_{unit}_sum"), timer, 0.0, *timed);
        put(&format!("spring_kafka_listener_{unit}_count"), timer, 0.0, *calls);
    }
    text
}

#[test]
fn springs_timer_gives_a_lower_bound_only_where_it_times_each_record() {
    let blocks = Blocks::of([APPLICATIONS.iter().map(series).collect()]);
    let prometheus = blocks.serve(&[], &[]);
    for Application { site, .. } in APPLICATIONS {
        let selector = format!("site={site}");
        let selectors = ["--selector", &selector, "--client-selector", &selector];
        let review = import(&prometheus.address, START + HOUR, &selectors).json();
        let time = &topic(&review, "orders")["groups"][0]["processing_time"];
        let is_near = |figure: &Value| figure.as_f64().is_some_and(|it| (0.09..0.11).contains(&it));
        assert!(time["basis"] == "client" && is_near(&time["upper"]), "{site}: {time}");
        if ["records", "other-names"].contains(&site) {
            assert!(is_near(&time["lower"]), "{site}: {time}");
        } else {
            assert!(time["lower"].is_null() && is_near(&time["estimate"]), "{site}: {time}");
        }
    }
}
