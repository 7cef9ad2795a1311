//! The table and the timelines of the recordings without probes.

use anyhow::{Context, Result};

use partwise_core::model::time::Seconds;
use partwise_sim::score::recording::{INTERVALS, Recording, replay};
use partwise_sim::timeline::{error, milliseconds};

pub fn print_table() {
    println!(
        "| Recording | Truth, ms | Basis | Lower | Estimate | Upper | Error at 1 / 10 / 30 s | Lag / rate, ms | Status |"
    );
    println!("|---|--:|---|--:|--:|--:|---|--:|---|");
    for recording in Recording::all_without_probes() {
        let observations = recording.observations();
        let timelines = INTERVALS.map(|every| replay(&observations, every));
        for (topic, truth) in &recording.truth {
            let errors = timelines.each_ref().map(|timeline| {
                let error = timeline.of(topic).processing().and_then(|time| error(time, *truth));
                error.map_or("-".into(), |error| format!("{:+.1}%", error * 100.0))
            });
            let course = timelines[1].of(topic);
            let (time, group) = (course.processing(), course.group());
            let naive = group.lag.zip(course.last.messages_per_second.filter(|rate| *rate > 0.0));
            let cells = [
                topic.clone(),
                milliseconds(Some(*truth)),
                time.map_or("-", |time| time.basis.into_str()).into(),
                milliseconds(time.and_then(|time| time.lower)),
                milliseconds(time.and_then(|time| time.estimate)),
                milliseconds(time.and_then(|time| time.upper)),
                errors.join(" / "),
                milliseconds(naive.map(|(lag, rate)| lag as f64 / rate)),
                course.last.status.to_string(),
            ];
            println!("| {} |", cells.join(" | "));
        }
    }
}

pub fn print_timeline(name: &str, every: Seconds, skip: usize) -> Result<()> {
    let recording = Recording::all_without_probes().find(|recording| recording.name == name);
    let recording = recording.with_context(|| format!("no recording is called {name}"))?;
    let observations = recording.observations();
    anyhow::ensure!(skip < observations.len(), "{name} has only {} samples", observations.len());
    let timeline = replay(&observations[skip..], every);
    for (topic, truth) in &recording.truth {
        println!("{}truth: {} ms", timeline.of(topic), milliseconds(Some(*truth)));
    }
    Ok(())
}
