//! Seeded faults in an exporter's series, and in the server that holds them.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::super::web;
use super::history::{DAY, HOUR, START};
use super::import;
use super::store::Blocks;
use crate::support::partwise::topic;
use crate::support::prometheus::agent;

const PARTITIONS: u64 = 3;
/// Messages a second on each partition, and those that its member gets through.
const ARRIVING: u64 = 10;
const DONE: u64 = 8;
const FIRST_OFFSET: u64 = 500_000_000;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    /// Added to the end offsets.
    Shift(i64),
    Zero,
    Gap,
    LastPartitionLost,
    GroupLost,
    Doubled,
    Relabelled,
}

type Faults = Vec<(Fault, Range<u64>)>;

/// Four faults. Half of them lie in the last hours, and series may stay lost up to the end.
fn faults(seed: u64, seconds: u64) -> Faults {
    let mut random = Pcg32::seed_from_u64(seed);
    let fault = |nth: u64| {
        let size = 10_f64.powf(random.random_range(3.0..8.5)) as i64;
        let kinds = [
            Fault::Shift(size),
            Fault::Shift(-size),
            Fault::Zero,
            Fault::Gap,
            Fault::LastPartitionLost,
            Fault::GroupLost,
            Fault::Doubled,
            Fault::Relabelled,
        ];
        let kind = kinds[random.random_range(0..kinds.len())];
        let length = random.random_range(60..45 * 60);
        let start = match (nth, kind) {
            (0, _) => random.random_range(HOUR..seconds / 2),
            (1, _) => random.random_range(seconds / 2 + HOUR..seconds - 6 * HOUR),
            (2, _) => random.random_range(seconds - 5 * HOUR..seconds - 4 * HOUR),
            (_, Fault::LastPartitionLost | Fault::GroupLost) => seconds + 1 - length,
            _ => random.random_range(seconds - 3 * HOUR..seconds - HOUR),
        };
        (kind, start..start + length)
    };
    (0..4).map(fault).collect()
}

/// Offsets that are too high for hours: before the last six, which are read whole, into them, and within them.
fn long_leaps(seconds: u64) -> impl Iterator<Item = Faults> {
    let spans = [(30, 22), (9, 3), (5, 1)].into_iter();
    spans.map(move |(from, to)| {
        vec![(Fault::Shift(4_000_000), seconds - from * HOUR..seconds - to * HOUR)]
    })
}

/// Adds kafka_exporter's series of an overloaded group, to the pieces that [`Blocks`] takes.
fn scrape(
    site: u64,
    (seconds, interval): (u64, usize),
    faults: &Faults,
    pieces: &mut BTreeMap<u64, String>,
) {
    for second in (0..=seconds).step_by(interval) {
        let now = faults.iter().filter(|(_, span)| span.contains(&second));
        let now: Vec<Fault> = now.map(|(fault, _)| *fault).collect();
        let pods: &[&str] = match now.first() {
            Some(Fault::Gap) => &[],
            Some(Fault::Doubled) => &["a", "b"],
            Some(Fault::Relabelled) => &["b"],
            _ => &["a"],
        };
        let (true_end, done) = (FIRST_OFFSET + ARRIVING * second, FIRST_OFFSET + DONE * second);
        let end = match now.first() {
            Some(Fault::Shift(by)) => true_end.saturating_add_signed(*by),
            Some(Fault::Zero) => 0,
            _ => true_end,
        };
        let (time, shown) =
            (START + second, PARTITIONS - u64::from(now.contains(&Fault::LastPartitionLost)));
        let text = pieces.entry(second / Blocks::SECONDS).or_default();
        for pod in pods {
            let target = format!(r#"site="{site}",pod="{pod}""#);
            let mut put = |metric: &str, labels: String, value: u64| {
                writeln!(text, "kafka_{metric}{{{target},{labels}}} {value} {time}").unwrap();
            };
            let partition = |number: u64| format!(r#"topic="orders",partition="{number}""#);
            (0..shown).for_each(|p| put("topic_partition_current_offset", partition(p), end));
            if !now.contains(&Fault::GroupLost) {
                let group = r#"consumergroup="billing""#;
                put("consumergroup_members", group.to_owned(), PARTITIONS);
                (0..PARTITIONS).for_each(|p| {
                    put("consumergroup_current_offset", format!("{group},{}", partition(p)), done)
                });
            }
        }
    }
}

/// `IMPORT_SEEDS=200` tries more.
#[test]
fn no_fault_in_the_series_makes_a_peak_or_hides_an_overload() {
    const SECONDS: u64 = DAY + 11 * HOUR;
    let seeds = 0..std::env::var("IMPORT_SEEDS").map_or(16, |count| count.parse().unwrap());
    let drawn = seeds.map(|seed| faults(seed, SECONDS));
    let sites: Vec<(u64, Faults)> = (0..).zip(drawn.chain(long_leaps(SECONDS))).collect();
    let mut pieces = BTreeMap::new();
    sites.iter().for_each(|(site, faults)| scrape(*site, (SECONDS, 60), faults, &mut pieces));
    let blocks = Blocks::of(pieces.into_values());
    let prometheus = blocks.serve(&[], &[]);
    let wrong = |(site, faults): &(u64, Faults)| {
        let selector = format!("site={site}");
        let review = import(
            &prometheus.address,
            START + SECONDS,
            &["--selector", &selector, "--from", "2024-01-15"],
        )
        .json();
        let orders = topic(&review, "orders");
        let peak =
            orders["peak_messages_per_second"].as_f64().unwrap() / (PARTITIONS * ARRIVING) as f64;
        let is_right = (0.99..1.01).contains(&peak)
            && orders["partitions"] == PARTITIONS
            && orders["status"] != "ok"
            && orders["groups"][0]["group"] == "billing";
        (!is_right).then(|| format!("{site}: {peak} {} {faults:?}", orders["status"]))
    };
    assert_eq!(sites.iter().filter_map(wrong).collect::<Vec<_>>(), [""; 0]);
}

/// The proxy also refuses what Google's managed Prometheus does: a regular expression for a name.
#[test]
fn with_a_twentieth_of_the_replies_failing_every_import_of_a_month_gives_the_same_review() {
    const SECONDS: u64 = 30 * DAY;
    let mut pieces = BTreeMap::new();
    scrape(0, (SECONDS, 240), &Faults::new(), &mut pieces);
    let blocks = Blocks::of(pieces.into_values());
    let prometheus = blocks.serve(&[], &[]);
    let expected = import(&prometheus.address, START + SECONDS, &[]).json();

    let (server, mut random) = (prometheus.address.clone(), Pcg32::seed_from_u64(1));
    let mut replies = HashMap::new();
    let proxy = web::serve(None, move |web::Request { path, body, .. }| {
        assert!(!body.contains("__name__%3D%7E"), "{body}");
        let reply = replies.entry(body.clone()).or_insert_with(|| {
            let request = agent().post(format!("http://{server}{path}"));
            let reply = request.content_type("application/x-www-form-urlencoded").send(&body);
            reply.unwrap().body_mut().read_to_string().unwrap()
        });
        match random.random_range(0..100) {
            kind @ 0..4 => ([429, 502, 503, 504][kind], "try again".to_owned()),
            4 => (200, reply[..reply.len() / 2].to_owned()),
            _ => (200, reply.clone()),
        }
    });
    std::thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| assert_eq!(import(&proxy, START + SECONDS, &[]).json(), expected));
        }
    });
}
