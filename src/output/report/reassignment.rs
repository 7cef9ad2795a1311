//! A planned reassignment: as JSON for Kafka's tool, and as what a person needs to carry it out.

use std::path::Path;

use partwise_core::advice::commands::{elect_leaders, quoted};
use partwise_core::model::BrokerId;
use partwise_core::model::observation::Broker;
use partwise_core::model::units::{BytesPerSecond, counted};
use partwise_core::reassign::Placement;
use serde_json::json;

use super::escape::{self, visible};
use super::tables::change;

pub struct Reassignment<'a> {
    pub current: &'a [Placement],
    /// The replicas that each of `current` should have.
    pub planned: &'a [Vec<BrokerId>],
    /// Partitions that are left out, as they are offline or have a replica that is catching up.
    pub unsettled: usize,
    pub brokers: &'a [Broker],
    /// The brokers that stay.
    pub targets: &'a [BrokerId],
    pub tool_flags: &'a str,
    pub throttle: BytesPerSecond,
    /// Where the JSON is saved, if that is known.
    pub file: Option<&'a Path>,
}

impl Reassignment<'_> {
    fn changes(&self) -> impl Iterator<Item = (&Placement, &Vec<BrokerId>)> {
        self.current.iter().zip(self.planned).filter(|(old, new)| old.replicas != **new)
    }

    /// The partitions that change, one to a line.
    pub fn json(&self) -> String {
        let lines = self.changes().map(|(old, new)| {
            let entry = json!({"topic": old.topic, "partition": old.partition, "replicas": new});
            format!("\n  {}", escape::json(entry.to_string()))
        });
        format!("{{\"version\":1,\"partitions\":[{}\n]}}\n", lines.collect::<Vec<_>>().join(","))
    }

    pub fn moves(&self) -> String {
        let line = |(old, new): (&Placement, _)| {
            format!("{} {}: {:?} → {new:?}\n", visible(&old.topic), old.partition, old.replicas)
        };
        self.changes().map(line).collect()
    }

    pub fn instructions(&self) -> String {
        let changed = self.changes().count();
        let copies = self
            .changes()
            .flat_map(|(old, new)| new.iter().filter(|id| !old.replicas.contains(id)));
        let mut lines = vec![match changed {
            0 => "Nothing to move: the brokers are as even as racks and replicas allow.".to_owned(),
            _ => format!(
                "The plan changes {} of {}, and copies {}.",
                changed,
                counted(self.current.len(), "partition"),
                counted(copies.count(), "replica"),
            ),
        }];
        lines.extend(self.brokers.iter().map(|broker| self.broker(broker)));
        if self.unsettled > 0 {
            lines.push(format!(
                "\nLeft out, as offline or still catching up: {}. Plan again once that is over.",
                counted(self.unsettled, "partition")
            ));
        }
        if self.targets.len() < self.brokers.len() {
            let warning = "\nInternal and excluded topics, __consumer_offsets among them, are not in \
                           the plan.\nMove theirs too before a broker is switched off.";
            lines.push(warning.to_owned());
        }
        if changed > 0 {
            lines.push(self.commands());
        }
        lines.join("\n") + "\n"
    }

    fn broker(&self, broker: &Broker) -> String {
        let count = |holds: &dyn Fn(&[BrokerId]) -> bool| {
            let now = self.current.iter().filter(|old| holds(&old.replicas)).count();
            change(now as u64, self.planned.iter().filter(|new| holds(new)).count() as u64)
        };
        let rack = broker.rack.as_ref().map(|rack| format!(" (rack {})", visible(rack)));
        format!(
            "  broker {}{}: replicas {}, preferred leaders {}",
            broker.id,
            rack.unwrap_or_default(),
            count(&|replicas| replicas.contains(&broker.id)),
            count(&|replicas| replicas.first() == Some(&broker.id)),
        )
    }

    fn commands(&self) -> String {
        let file = self.file.map_or("reassignment.json".into(), Path::to_string_lossy);
        let start = if self.file.is_some() {
            "Start"
        } else {
            "Save the JSON as reassignment.json, and start"
        };
        let flags = visible(self.tool_flags);
        let tool = format!(
            "kafka-reassign-partitions.sh {flags} --reassignment-json-file {}",
            quoted(&file)
        );
        format!(
            "\n{start} the copying, at up to {} a broker. Keep the old assignment that this prints:\n  \
             {tool} --execute --throttle {}\n\
             Repeat this until all is complete; it then lifts the throttle:\n  {tool} --verify\n\
             Hand the partitions to their new leaders:\n  {}",
            self.throttle,
            self.throttle.0.ceil() as i64,
            elect_leaders(&flags),
        )
    }
}
