//! One ailing cluster, as each managed service's user should be told of it.

use strum::VariantArray;

use super::topics::growth_command;
use super::{Story, kinds};
use crate::model::capacity::Action;
use crate::model::review::Review;
use crate::model::service::Service;

/// Its one topic needs more partitions, all are led by broker 1, and broker 3 is out of sync.
fn ailing(service: Option<Service>) -> Story {
    let mut story = Story::with_brokers(3);
    let topic = story.topic("orders", 6, 3, 500.0);
    let mut layout = topic.layout.take().unwrap().to_vec();
    layout
        .iter_mut()
        .for_each(|partition| (partition.leader, partition.in_sync) = (Some(1), vec![1, 2].into()));
    topic.layout = Some(layout.into());
    story.group("billing", "orders", 18);
    story.policy.service = service;
    story
}

fn told(review: &Review) -> Vec<&'static str> {
    let actions = review.cluster.actions.iter().map(|action| action.kind.into_str());
    [kinds(&review.topics[0].findings), kinds(&review.cluster.findings), actions.collect()].concat()
}

fn growing(service: Service) -> Action {
    ailing(Some(service)).review_of("orders").capacity.actions.remove(0)
}

#[test]
fn what_means_nothing_on_a_service_is_dropped() {
    let plain = told(&ailing(None).review());
    let in_sync =
        ["under_replicated", "at_min_in_sync", "stops_on_broker_loss", "raise_replication"];
    let balance =
        ["non_preferred_leaders", "uneven_leaders", "uneven_traffic", "reassign", "elect_leaders"];
    assert!(in_sync.iter().chain(&balance).all(|kind| plain.contains(kind)), "{plain:?}");
    for &service in Service::VARIANTS {
        let dropped = match service {
            Service::Msk | Service::Strimzi => Vec::new(),
            Service::Aiven | Service::MskExpress => balance.to_vec(),
            _ => [&in_sync[..], &balance].concat(),
        };
        let left: Vec<_> = plain.iter().copied().filter(|kind| !dropped.contains(kind)).collect();
        assert_eq!(told(&ailing(Some(service)).review()), left, "{service}");
    }
}

#[test]
fn partitions_are_not_rounded_up_to_brokers_that_are_not_the_users() {
    let review = ailing(Some(Service::ConfluentCloud)).review();
    assert_eq!((review.brokers, review.cluster.brokers.len()), (None, 0));
    assert_eq!(
        (review.topics[0].recommended, growing(Service::Msk).partitions),
        (Some(16), Some(18))
    );
}

#[test]
fn a_services_own_tool_grows_the_topic() {
    assert_eq!(
        growth_command(&growing(Service::Redpanda)).unwrap(),
        "rpk topic add-partitions --num 12 -- orders"
    );
    let azure = growing(Service::EventHubs);
    assert!(growth_command(&azure).unwrap().ends_with("--name=orders --partition-count 16"));
    assert!(azure.cautions[0].message.contains("only on Premium"));
}

#[test]
fn a_budget_says_whose_it_is_while_it_is_the_services() {
    let mut story = ailing(Some(Service::ConfluentCloud));
    story.topic("wide", 2_490, 3, 1.0);
    let message = |story: &mut Story, budget| {
        story.policy.capacity.cluster_partitions = Some(budget);
        story.review().cluster.actions.first().and_then(|action| action.reason.clone())
    };
    let ours = message(&mut story, 2_500).unwrap();
    assert!(
        ours.starts_with("Once the advice is applied") && ours.contains("Standard cluster"),
        "{ours}"
    );
    assert!(message(&mut story, 2_000).unwrap().ends_with("budget of 2,000."));
    assert_eq!(message(&mut story, 4_500), None);

    let mut story = ailing(Some(Service::Msk));
    story.topic("wide", 1_200, 3, 1.0);
    story.policy.capacity.broker_replicas = 1_000;
    assert!(story.review().cluster.findings[0].message.contains("large and xlarge"));
}

#[test]
fn compacted_partitions_have_a_budget_of_their_own() {
    let mut story = Story::with_brokers(3);
    story.policy.service = Some(Service::MskServerless);
    story.policy.capacity.compacted_partitions = Some(120);
    story.topic("events", 160, 3, 1.0);
    assert_eq!(story.review().cluster.findings, []);
    story.topic("accounts", 160, 3, 1.0).config.as_mut().unwrap().compacted = true;
    let message = &story.review().cluster.findings[0].message;
    assert!(message.contains("160 compacted partitions") && message.contains("MSK"), "{message}");
}
