//! The calculator's answer, with each step of the way to it.

use partwise_core::model::units::{counted, number};
use partwise_core::sizing::{self, Answer, Bandwidth, Plan, Question, Side, Work};
use serde::Serialize;

use super::PlainFormat;

#[derive(Serialize)]
struct Figures {
    min_producers: Option<u32>,
    min_consumers: Option<u32>,
    partitions: u32,
    producers: Option<u32>,
    consumers: Option<u32>,
    expected_lag: Option<f64>,
    by_time: Option<u32>,
    by_bandwidth: Option<u32>,
    decided_by: &'static str,
}

pub fn plan(question: &Question, answer: &Answer, format: PlainFormat) -> anyhow::Result<String> {
    let Answer { partitions, by_time, by_bandwidth, expected_lag } = *answer;
    let time_decides = by_time.is_some_and(|plan| plan.partitions == partitions);
    let figures = Figures {
        min_producers: by_time.map(|plan| plan.producer_side.minimum),
        min_consumers: by_time.map(|plan| plan.consumer_side.minimum),
        partitions,
        producers: by_time.map(|plan| plan.producer_side.workers(partitions)),
        consumers: by_time.map(|plan| plan.consumer_side.workers(partitions)),
        expected_lag,
        by_time: by_time.map(|plan| plan.partitions),
        by_bandwidth,
        decided_by: if time_decides { "time" } else { "bandwidth" },
    };
    if format == PlainFormat::Json {
        return Ok(serde_json::to_string_pretty(&figures)? + "\n");
    }
    let mut lines = vec![conclusion(&figures)];
    lines.extend(least(&figures));
    if let Some((work, plan)) = question.work.zip(by_time) {
        lines.extend(time_steps(question, work, plan));
    }
    if let Some((bandwidth, result)) = question.bandwidth.zip(by_bandwidth) {
        lines.extend(bandwidth_steps(question, bandwidth, result));
    }
    Ok(lines.join("\n") + "\n")
}

fn conclusion(figures: &Figures) -> String {
    let mut line = counted(figures.partitions, "partition");
    if let Some((producers, consumers)) = figures.producers.zip(figures.consumers) {
        line +=
            &format!(", {}, {}", counted(producers, "producer"), counted(consumers, "consumer"));
    }
    match figures.by_time.zip(figures.by_bandwidth) {
        Some((time, bytes)) if time == bytes => line + ": both algorithms agree",
        Some((time, bytes)) if time > bytes => {
            format!("{line}: processing time decides, as bandwidth needs only {bytes}")
        }
        Some((time, _)) => {
            format!("{line}: bandwidth decides, as processing time needs only {time}")
        }
        None => line,
    }
}

/// What the load itself needs, where the algorithm gives more.
fn least(figures: &Figures) -> Option<String> {
    let (producers, consumers) = figures.min_producers.zip(figures.min_consumers)?;
    (figures.producers > Some(producers) || figures.consumers > Some(consumers)).then(|| {
        format!(
            "The load needs only {} and {}. The rest is room to grow, and an even spread.",
            counted(producers, "producer"),
            counted(consumers, "consumer")
        )
    })
}

fn time_steps(question: &Question, work: Work, plan: Plan) -> Vec<String> {
    let rate = sizing::product(work.rate, question.growth);
    let grown = match question.growth {
        1.0 => String::new(),
        growth => format!(" ({} × growth {growth})", work.rate),
    };
    let factors = format!("/ {} / {}", work.factors.load_factor, work.factors.failure_tolerance);
    let first_step = |time: f64| {
        let least = sizing::minimum(rate, time, work.factors);
        (least, format!("{rate} × {} {factors} → {least}", millis(time)))
    };
    let (producers, consumers) = (plan.producer_side, plan.consumer_side);
    let producer_minimum =
        work.producer_time.map_or("1, as no time is given".to_owned(), |time| first_step(time).1);
    let consumer_minimum = match first_step(work.consumer_time) {
        (least, step) if least == consumers.minimum => step,
        (_, step) => format!("{step}, raised to the {} planned", consumers.minimum),
    };
    let pad = |side: Side| format!("{} {factors} → {}", side.minimum, side.padded);
    let align = |side: Side| {
        let how = if side.padded >= question.brokers { "multiple" } else { "divisor" };
        let brokers = counted(question.brokers, "broker");
        format!("{} → {}, a {how} of {brokers}", side.padded, side.aligned)
    };
    let lag = sizing::product(rate, work.consumer_time);
    vec![
        format!("\nBy processing time, at {rate} messages a second{grown}"),
        format!(
            "  with load factor {} and failure tolerance {}; → rounds up",
            work.factors.load_factor, work.factors.failure_tolerance
        ),
        format!("  1. Minimum       producers  {producer_minimum}"),
        format!("                   consumers  {consumer_minimum}"),
        format!("  2. Pad           producers  {}", pad(producers)),
        format!("                   consumers  {}", pad(consumers)),
        format!("  3. Align         producers  {}", align(producers)),
        format!("                   consumers  {}", align(consumers)),
        format!("  4. Partitions    {}", choice(plan)),
        format!(
            "  5. Workers       {} and {}, which both divide {}",
            counted(plan.producers, "producer"),
            counted(plan.consumers, "consumer"),
            plan.partitions
        ),
        format!(
            "  6. Expected lag  {rate} × {} = {} messages",
            millis(work.consumer_time),
            number(lag)
        ),
    ]
}

fn choice(plan: Plan) -> String {
    let (a, b) = (plan.producer_side.aligned, plan.consumer_side.aligned);
    let (low, high) = (a.min(b), a.max(b));
    if plan.partitions == plan.multiple {
        format!("{}, the first multiple of {low} that reaches {high}", plan.multiple)
    } else {
        format!("{high}, as the next multiple of {low} ({}) is too far above it", plan.multiple)
    }
}

fn bandwidth_steps(question: &Question, bandwidth: Bandwidth, result: u32) -> Vec<String> {
    let Bandwidth { throughput, write, read } = bandwidth;
    let mut lines = vec![format!("\nBy bandwidth, at {throughput}")];
    let mut heading = "1. Minimum";
    let mut least = question.min_consumers;
    for (side, limit) in [("writing", write), ("reading", read)] {
        let Some(limit) = limit else { continue };
        let partitions = sizing::partitions_for(throughput, limit);
        lines.push(format!("  {heading:<17}{side}    {throughput} / {limit} → {partitions}"));
        (heading, least) = ("", least.max(partitions));
    }
    lines.push(format!("  2. Consumers     at least {} → {least}", question.min_consumers));
    lines.push(format!(
        "  3. Growth        {least} × {} → {result}, a multiple of {}",
        question.growth,
        counted(question.brokers, "broker")
    ));
    lines
}

/// A time with every digit that was typed, so that the steps can be checked by hand.
fn millis(seconds: f64) -> String {
    format!("{} ms", sizing::product(seconds, 1000.0))
}
