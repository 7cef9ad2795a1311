//! The review's actions as one task for each cause, in order of harm.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use partwise_core::model::Name;
use partwise_core::model::capacity::{Action, Urgency};
use partwise_core::model::concern::Concern;
use partwise_core::model::condition::ActionKind;
use partwise_core::model::review::{GroupReview, Review, TopicReview};
use partwise_core::model::step::{Step, StepKind};
use partwise_core::model::time::{MINUTE, Timestamp};
use partwise_core::model::units::joined;
use partwise_core::model::worst::Worst;

use super::agenda::known_since;

/// What to do about one cause.
pub(super) struct Task<'a> {
    pub action: &'a Action,
    /// The action's topic, and then the others on which its group needs the same. The cluster has none.
    pub topics: Vec<&'a TopicReview>,
    /// The actions for the harm that comes of the same cause: lag, and messages that are about to be lost.
    symptoms: Vec<&'a Action>,
    /// The owner of the group that has to act, or else of the topic.
    pub owner: Option<&'a str>,
    pub since: Option<Timestamp>,
}

impl<'a> Task<'a> {
    fn new(review: &'a Review, topic: Option<&'a TopicReview>, action: &'a Action) -> Task<'a> {
        let group = action.group.as_ref().filter(|_| action.partitions.is_none());
        let owner = group.and_then(|group| review.group_owner(group));
        Task {
            action,
            topics: Vec::from_iter(topic),
            symptoms: Vec::new(),
            owner: owner.or(topic.and_then(|topic| topic.owner.as_deref())),
            since: known_since(review, action.since),
        }
    }

    pub fn topic(&self) -> Option<&'a TopicReview> {
        self.topics.first().copied()
    }

    pub fn subject(&self) -> String {
        let names: Vec<&Name> = self.topics.iter().map(|topic| &topic.topic).collect();
        if names.is_empty() { "Cluster".to_owned() } else { joined(&names) }
    }

    /// Its group on each of its topics.
    pub fn readers(&self) -> impl Iterator<Item = &'a GroupReview> + Clone + '_ {
        let name = self.action.group.as_ref();
        let reader =
            move |topic: &&'a TopicReview| topic.groups.iter().find(|it| Some(&it.group) == name);
        self.topics.iter().filter_map(reader)
    }

    pub fn furthest_behind(&self) -> Option<&'a GroupReview> {
        let seconds = |reader: &GroupReview| reader.lag_seconds.unwrap_or(0.0);
        self.readers().max_by(|a, b| seconds(a).total_cmp(&seconds(b)))
    }

    fn urgency(&self) -> Urgency {
        self.symptoms.iter().map(|it| it.urgency).fold(self.action.urgency, Urgency::min)
    }

    /// The worst that it puts an end to.
    pub fn worst(&self) -> Worst {
        let of_group = self.readers().filter(|_| cures_lag(self.action.kind));
        let of_group =
            of_group.filter(|reader| reader.accepted.is_empty()).map(|reader| reader.worst);
        let of_symptoms = self.symptoms.iter().map(|it| it.what.into());
        of_group.chain(of_symptoms).fold(self.action.what.into(), Worst::min)
    }

    /// Troubles come first, and then whoever is furthest behind.
    fn rank(&self) -> impl Ord + use<> {
        let trouble = match self.worst() {
            Worst::Problem(Concern::Trouble(trouble)) => Some(trouble),
            _ => None,
        };
        let is_about_lag = cures_lag(self.action.kind) || trouble.is_some();
        let behind = self.furthest_behind().filter(|_| is_about_lag).and_then(|it| it.lag_seconds);
        let minutes = (behind.unwrap_or(0.0) / MINUTE) as u64;
        (trouble.is_none(), trouble, Reverse(minutes), self.action.kind)
    }

    /// What is wrong: the worst harm of each kind, and then the cause.
    pub fn reasons(&self) -> Vec<&'a str> {
        let harm = |kind| self.symptoms.iter().find(|it| it.kind == kind)?.reason.as_deref();
        let explanation = self.topic().map(|topic| topic.explanation.as_str());
        let cause = self.action.reason.as_deref().or(explanation);
        let sentences = [harm(ActionKind::SaveData), harm(ActionKind::CatchUp), cause];
        sentences.into_iter().flatten().collect()
    }

    /// Those that keep messages from being lost meanwhile, and then the action's own.
    pub fn steps(&self) -> Vec<&'a Step> {
        let first = self.symptoms.iter().flat_map(|it| &it.steps).filter(|it| buys_time(it));
        first.chain(&self.action.steps).collect()
    }

    /// ` (finance, since 2026-01-05 10:00)`, or nothing.
    pub fn note(&self) -> String {
        let since = self.since.map(|since| format!("since {since}"));
        let parts: Vec<String> = self.owner.map(str::to_owned).into_iter().chain(since).collect();
        if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) }
    }
}

fn cures_lag(kind: ActionKind) -> bool {
    use ActionKind::*;
    matches!(
        kind,
        RestartConsumer
            | RollBack
            | ReplaceMember
            | ShortenPolls
            | RaiseLimit
            | AddPartitions
            | SpeedUp
            | AddConsumers
            | FixSkew
            | InvestigateLag
    )
}

/// It is done once to the group, whichever of its topics call for it.
fn is_for_the_whole_group(kind: ActionKind) -> bool {
    use ActionKind::*;
    matches!(
        kind,
        RestartConsumer
            | CatchUp
            | RollBack
            | ReplaceMember
            | ShortenPolls
            | RaiseLimit
            | AddConsumers
            | InvestigateLag
            | ConfirmShortage
            | LoadTest
    )
}

fn buys_time(step: &Step) -> bool {
    step.kind == StepKind::SetRetention
}

fn is_symptom(action: &Action) -> bool {
    action.kind == ActionKind::CatchUp
        || action.steps.iter().any(buys_time) && action.kind == ActionKind::SaveData
}

/// A task for each action, except that a symptom goes to the task that cures it on the same topic.
fn of_topic<'a>(review: &'a Review, topic: &'a TopicReview) -> Vec<Task<'a>> {
    let (symptoms, others): (Vec<&Action>, Vec<_>) =
        topic.capacity.actions.iter().partition(|action| is_symptom(action));
    let mut tasks: Vec<Task> =
        others.into_iter().map(|it| Task::new(review, Some(topic), it)).collect();
    for symptom in symptoms {
        let cures =
            |task: &&mut Task| task.action.group == symptom.group && cures_lag(task.action.kind);
        match tasks.iter_mut().find(cures) {
            Some(cure) => cure.symptoms.push(symptom),
            None => tasks.push(Task::new(review, Some(topic), symptom)),
        }
    }
    tasks
}

/// The steps of a topic's task as the reports number them: those that are under way, or else the most.
pub fn numbered_steps<'a>(review: &'a Review, topic: &'a TopicReview) -> Vec<&'a Step> {
    let tasks = of_topic(review, topic);
    let task = tasks.iter().max_by_key(|task| (task.action.is_under_way(), task.steps().len()));
    task.map(Task::steps).unwrap_or_default()
}

/// What a group needs on several topics becomes one task, which the first of them leads.
fn once_for_each_group(tasks: Vec<Task>) -> Vec<Task> {
    let (mut merged, mut places) = (Vec::<Task>::new(), BTreeMap::new());
    for task in tasks {
        let action = task.action;
        let place = match &action.group {
            Some(group) if is_for_the_whole_group(action.kind) => {
                *places.entry((group, action.kind, action.what)).or_insert(merged.len())
            }
            _ => merged.len(),
        };
        match merged.get_mut(place) {
            Some(first) => {
                first.topics.extend(task.topics);
                first.symptoms.extend(task.symptoms);
            }
            None => merged.push(task),
        }
    }
    merged
}

/// Everything to do, worst first, under a heading for each urgency.
pub(super) fn by_urgency(review: &Review) -> Vec<(Urgency, &'static str, Vec<Task<'_>>)> {
    let cluster = review.cluster.actions.iter().map(|action| Task::new(review, None, action));
    let topics = review.topics.iter().flat_map(|topic| of_topic(review, topic));
    let mut tasks: Vec<Task> = cluster.chain(topics).collect();
    tasks.sort_by_cached_key(Task::rank);

    let mut sections: BTreeMap<Urgency, Vec<Task>> = BTreeMap::new();
    for task in once_for_each_group(tasks) {
        sections.entry(task.urgency()).or_default().push(task);
    }
    let heading = |urgency| match urgency {
        Urgency::Now => "Now",
        Urgency::BeforePeak => "Before the next peak",
        Urgency::Later => "When there is time",
    };
    sections.into_iter().map(|(urgency, tasks)| (urgency, heading(urgency), tasks)).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use partwise_core::advice::story::Story;
    use partwise_core::model::time::DAY;

    use super::*;

    /// Each task's urgency, group, kind and count of topics.
    fn tasks(story: &Story) -> Vec<String> {
        let review = story.review();
        let line = |urgency: Urgency, task: &Task| {
            let (action, topics) = (task.action, task.topics.len());
            Some(format!("{urgency} {} {} {topics}", action.group.as_ref()?, action.kind))
        };
        let sections = by_urgency(&review).into_iter();
        sections
            .flat_map(|(urgency, _, tasks)| {
                Vec::from_iter(tasks.iter().filter_map(|it| line(urgency, it)))
            })
            .collect()
    }

    #[test]
    fn whoever_is_furthest_behind_comes_first_whatever_the_remedy() {
        let mut story = Story::with_brokers(3);
        for (name, partitions, minutes) in [("a", 3, 0.03), ("b", 12, 17.0), ("c", 12, 5.0)] {
            story.topic(name, partitions, 3, 170.0);
            story.group(name, name, 20);
            story.set_members(name, 3);
            story.set_behind(name, name, minutes * MINUTE);
        }
        let expected = ["b add_consumers", "c add_consumers", "a add_partitions"];
        assert_eq!(tasks(&story), expected.map(|it| format!("before_peak {it} 1")));
    }

    #[test]
    fn a_broken_promise_on_eight_topics_is_one_urgent_task_with_the_cure() {
        let mut story = Story::with_brokers(3);
        for topic in (0..8).map(|number| format!("topic-{number}")) {
            story.topic(&topic, 6, 3, 20.0);
            story.group("billing", &topic, 20);
            story.set_behind("billing", &topic, 10.0 * MINUTE);
        }
        story.set_members("billing", 2);
        story.policy.advice.max_lag = Some(Duration::from_secs(60));
        assert_eq!(tasks(&story), ["now billing add_consumers 8"]);
    }

    #[test]
    fn a_stall_that_threatens_data_is_one_task_that_raises_the_retention_first() {
        let mut story = Story::with_brokers(3);
        story.topic("orders", 3, 3, 10.0);
        story.group("billing", "orders", 1);
        story.stall("billing", "orders", 6.9 * DAY);
        assert_eq!(tasks(&story), ["now billing restart_consumer 1"]);
        let review = story.review();
        let task = by_urgency(&review).remove(0).2.remove(0);
        let steps: Vec<StepKind> = task.steps().iter().map(|step| step.kind).collect();
        assert_eq!(steps, [StepKind::SetRetention, StepKind::RestartGroup]);
        assert_eq!(task.worst().into_str(), "losing_data");
        assert_eq!(numbered_steps(&review, &review.topics[0]), task.steps());
    }
}
