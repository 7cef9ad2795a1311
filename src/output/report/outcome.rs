//! How to know that a task has worked, in terms that Kafka's own tools show too.

use partwise_core::model::condition::ActionKind;
use partwise_core::model::units::{counted, duration};

use super::tasks::Task;

/// What follows "It has worked when". `None` where doing the task is all there is to it.
pub(super) fn of(task: &Task) -> Option<String> {
    use ActionKind::*;
    let action = task.action;
    let of_cluster = match action.kind {
        RestoreBrokers => Some("every partition has a leader, and its replicas are in sync"),
        LowerMinInSync => Some("writes with acks=all succeed"),
        _ => None,
    };
    let Some(reader) = task.furthest_behind() else { return of_cluster.map(str::to_owned) };
    let group = &reader.group;
    let lag = match reader.max_lag_seconds {
        Some(limit) => format!("its lag falls and stays within its limit of {}", duration(limit)),
        None => "its lag falls and stays low".to_owned(),
    };
    let members = action.consumers.map(|count| counted(count, "consumer"));
    let faster =
        action.processing_seconds.map(|it| format!("takes at most {} for a message", duration(it)));
    Some(match action.kind {
        RestartConsumer => format!("{group} commits again, and {lag}"),
        RollBack => {
            let earlier = reader.earlier_processing_seconds.map(duration);
            let earlier =
                earlier.map_or("as little as before".to_owned(), |it| format!("about {it}"));
            format!("{group} takes {earlier} for a message again, and {lag}")
        }
        AddPartitions => {
            let running = members.map(|it| format!(" with {it}")).unwrap_or_default();
            format!(
                "{group} reads all {} partitions{running}, and {lag} at the peak",
                action.partitions?
            )
        }
        AddConsumers => format!("{group} runs {}, and {lag}", members?),
        SpeedUp => format!("{group} {}, and {lag}", faster?),
        FixSkew => {
            let otherwise = faster.map(|it| format!(" (or it {it})")).unwrap_or_default();
            format!("the consumers of {group} get about even shares{otherwise}, and {lag}")
        }
        // It is catching up, and all that is asked for is a decision.
        CatchUp if reader.max_lag_seconds.is_none() && reader.catch_up_seconds.is_some() => {
            return None;
        }
        CatchUp | ReplaceMember | ShortenPolls | RaiseLimit | InvestigateLag => {
            format!("{group} gets through more than arrives, so that {lag}")
        }
        ReadNewPartitions => format!("{group} has read the new partitions from their start"),
        ConfirmShortage | LoadTest => {
            format!("partwise shows how long {group} takes for a message")
        }
        RestoreBrokers | LowerMinInSync | SaveData | AddDisk | AddBrokers | PlanPartitions => {
            return None;
        }
        RaiseReplication | Reassign | ElectLeaders | Shrink | Retire => return None,
    })
}
