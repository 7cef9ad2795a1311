//! A planned reassignment: as JSON for Kafka's tool, and as the steps that carry it out.

use std::path::Path;

use serde_json::json;

use super::escape::{self, visible};
use super::tables::change;
use partwise_core::advice::commands::{elect_leaders, quoted};
use partwise_core::advice::steps::commands::wait;
use partwise_core::model::BrokerId;
use partwise_core::model::step::{Step, StepKind, StepState, Until};
use partwise_core::model::units::{Bytes, counted, listed};
use partwise_core::reassign::{Broker, Plan};

/// Where the commands look for a plan that went to standard output.
const USUAL_FILE: &str = "reassignment.json";

pub struct Reassignment<'a> {
    pub plan: &'a Plan,
    pub tool_flags: &'a str,
    /// Where the JSON is saved, if that is known.
    pub file: Option<&'a Path>,
}

impl Reassignment<'_> {
    /// The steps, which Kafka's tool passes over, and the partitions that change. Each has a line.
    pub fn json(&self) -> String {
        let line = |entry: serde_json::Value| format!("\n  {}", escape::json(entry.to_string()));
        let steps: Vec<String> = self.steps().iter().map(|step| line(json!(step))).collect();
        let partitions = self.plan.changes().map(|(old, new)| {
            line(json!({"topic": old.topic, "partition": old.index, "replicas": new}))
        });
        format!(
            "{{\"version\":1,\"steps\":[{}\n],\"partitions\":[{}\n]}}\n",
            steps.join(","),
            partitions.collect::<Vec<_>>().join(",")
        )
    }

    pub fn moves(&self) -> String {
        let lines = self.plan.changes().map(|(old, new)| {
            format!("{} {}: {:?} → {new:?}\n", visible(&old.topic), old.index, old.replicas)
        });
        lines.collect()
    }

    pub fn instructions(&self) -> String {
        let mut lines = vec![self.headline()];
        lines.extend(self.plan.brokers.iter().map(|broker| self.broker(broker)));
        lines.extend(self.notes().into_iter().map(|note| format!("\n{note}")));
        for (step, number) in self.steps().iter().zip(1..) {
            lines.push(format!("\n{number}. {}.", step.summary));
            lines.extend(step.detail.clone());
            let command = step.command.as_ref().or(step.wait.as_ref());
            let command = command.filter(|_| step.kind != StepKind::StopBrokers);
            lines.extend(command.map(|command| format!("  {}", visible(command))));
        }
        lines.join("\n") + "\n"
    }

    fn headline(&self) -> String {
        match self.plan.changes().count() {
            0 => "Nothing to move: the brokers are as even as racks and disks allow.".to_owned(),
            changed => format!(
                "The plan changes {changed} of {}, and copies {}.",
                counted(self.plan.partitions.len(), "partition"),
                counted(self.plan.copies().count(), "replica"),
            ),
        }
    }

    fn broker(&self, broker: &Broker) -> String {
        let count = |holds: &dyn Fn(&[BrokerId]) -> bool| {
            let now = self.plan.partitions.iter().filter(|old| holds(&old.replicas)).count();
            let planned = self.plan.planned.iter().filter(|new| holds(new)).count();
            change(now as u64, planned as u64)
        };
        let rack = broker.rack.as_ref().map(|rack| format!(" (rack {})", visible(rack)));
        let copies = self.plan.copies().filter(|(_, to)| *to == broker.id);
        let copied: f64 = copies.map(|(partition, _)| partition.bytes as f64).sum();
        let disk = match broker.room {
            Some(room) if !broker.leaves => {
                format!(", takes {} and has room for {}", Bytes(copied.abs()), Bytes(room as f64))
            }
            _ => String::new(),
        };
        format!(
            "  broker {}{}: replicas {}, preferred leaders {}{disk}",
            broker.id,
            rack.unwrap_or_default(),
            count(&|replicas| replicas.contains(&broker.id)),
            count(&|replicas| replicas.first() == Some(&broker.id)),
        )
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let pinned = self.plan.partitions.iter().filter(|partition| partition.pinned).count();
        if pinned > 0 {
            notes.push(format!(
                "Left as they are, being offline or behind: {}. Plan again once that is over.",
                counted(pinned, "partition")
            ));
        }
        if self.file.is_none() && self.plan.changes().next().is_some() {
            notes.push(format!("Save the JSON as {USUAL_FILE}."));
        }
        notes
    }

    fn steps(&self) -> Vec<Step> {
        let mut steps = self.moving_steps();
        steps.extend(self.retiring_steps());
        for step in &mut steps {
            step.wait = wait(&step.until);
        }
        if let Some(first) = steps.first_mut() {
            first.state = StepState::Next;
        }
        steps
    }

    fn moving_steps(&self) -> Vec<Step> {
        let Some((old, new)) = self.plan.changes().next() else { return Vec::new() };
        let reassigned = Until::Reassigned {
            topic: old.topic.clone(),
            partition: old.index,
            replicas: new.clone(),
        };
        let file = self.file.map_or(USUAL_FILE.into(), Path::to_string_lossy);
        let tool = format!(
            "kafka-reassign-partitions.sh {} --reassignment-json-file {}",
            self.tool_flags,
            quoted(&file)
        );
        let (start, execute, end, verify) = match self.plan.throttle {
            Some(throttle) => (
                format!("Start the copying, at up to {throttle} a broker"),
                format!("{tool} --execute --throttle {}", throttle.0.ceil() as i64),
                "Lift the throttle once the copying has ended",
                format!("{tool} --verify"),
            ),
            None => (
                "Start the copying".to_owned(),
                format!("{tool} --execute"),
                "See that the copying has ended",
                format!("{tool} --verify --preserve-throttles"),
            ),
        };
        let elect = "Hand the partitions to their new leaders";
        vec![
            Step {
                detail: Some(self.before_copying()),
                command: Some(execute),
                ..Step::new(StepKind::Run, start, reassigned.clone())
            },
            Step {
                detail: Some("Repeat it until every partition is completed.".to_owned()),
                command: Some(verify),
                ..Step::new(StepKind::Run, end, reassigned)
            },
            Step {
                command: Some(elect_leaders(self.tool_flags)),
                ..Step::new(StepKind::Run, elect, Until::PreferredLeaders)
            },
        ]
    }

    fn before_copying(&self) -> String {
        let mut sentences = vec!["Keep the old assignment that it prints.".to_owned()];
        sentences.push(match self.plan.traffic {
            _ if self.plan.throttle.is_none() => {
                "Kafka's tool can set no throttle while a broker is down.".to_owned()
            }
            Some(traffic) => format!("Live traffic takes up to {traffic} of the throttle."),
            None => "The traffic in bytes is unknown: the throttle must exceed it.".to_owned(),
        });
        let gets_replicas = |broker: &&Broker| self.plan.copies().any(|(_, to)| to == broker.id);
        let unmeasured = self.plan.brokers.iter().filter(|broker| broker.room.is_none());
        let unmeasured: Vec<BrokerId> = unmeasured.filter(gets_replicas).map(|it| it.id).collect();
        if !unmeasured.is_empty() {
            let brokers = listed("broker", &unmeasured);
            sentences.push(format!("First check the free space of {brokers}, which is unknown."));
        }
        sentences.join(" ")
    }

    fn retiring_steps(&self) -> Vec<Step> {
        let brokers = self.plan.leaving();
        if brokers.is_empty() {
            return Vec::new();
        }
        let named = listed("broker", &brokers);
        let empty = Until::BrokersEmpty { brokers: brokers.clone() };
        let if_not = "If a topic or a partition has been created there meanwhile, plan again.";
        vec![
            Step {
                detail: Some(if_not.to_owned()),
                ..Step::new(
                    StepKind::Wait,
                    format!("Check that no replica is left on {named}"),
                    empty,
                )
            },
            Step::new(
                StepKind::StopBrokers,
                format!("Shut down {named}"),
                Until::BrokersStopped { brokers },
            ),
        ]
    }
}
