//! Clusters before and after a planned reassignment.

use std::collections::BTreeSet;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::*;

fn brokers(racks: &[&str]) -> Vec<Broker> {
    let broker = |(rack, id): (&&str, i32)| Broker {
        id,
        rack: Some(rack.to_string()).filter(|rack| !rack.is_empty()),
        ..Broker::default()
    };
    racks.iter().zip(1..).map(broker).collect()
}

fn plan(current: &[Partition], brokers: &[Broker], keep: &[i32]) -> Result<Vec<Vec<i32>>, Refusal> {
    let marked = brokers.iter().map(|it| Broker { leaves: !keep.contains(&it.id), ..it.clone() });
    place(current, &marked.collect::<Vec<_>>())
}

/// Topics dealt out over brokers 1 to `on`, as Kafka deals them.
fn dealt(topics: u32, partitions: u32, factor: u32, on: u32) -> Vec<Partition> {
    let placement = |index: u32| Partition {
        topic: format!("topic-{}", index / partitions).into(),
        index: index % partitions,
        replicas: (0..factor).map(|copy| ((index + copy) % on + 1) as i32).collect(),
        ..Partition::default()
    };
    (0..topics * partitions).map(placement).collect()
}

fn held(plan: &[Vec<i32>], targets: &[i32]) -> Vec<usize> {
    targets.iter().map(|id| plan.iter().filter(|all| all.contains(id)).count()).collect()
}

fn led(plan: &[Vec<i32>], targets: &[i32]) -> Vec<usize> {
    targets.iter().map(|id| plan.iter().filter(|all| all[0] == *id).count()).collect()
}

fn moves(current: &[Partition], plan: &[Vec<i32>]) -> usize {
    let new = |(old, new): (&Partition, &Vec<i32>)| {
        new.iter().filter(|id| !old.replicas.contains(id)).count()
    };
    current.iter().zip(plan).map(new).sum()
}

fn spread(counts: &[usize]) -> usize {
    counts.iter().max().unwrap() - counts.iter().min().unwrap()
}

#[test]
fn a_fourth_broker_gets_a_quarter_of_every_topic_and_nothing_else_moves() {
    let (current, targets) = (dealt(50, 12, 3, 3), [1, 2, 3, 4]);
    let plan = plan(&current, &brokers(&[""; 4]), &targets).unwrap();
    assert_eq!(held(&plan, &targets), [450; 4]);
    assert_eq!(led(&plan, &targets), [150; 4]);
    assert_eq!(moves(&current, &plan), 450);
    for topic in plan.chunks(12) {
        assert_eq!(held(topic, &targets), [9; 4]);
        assert!(spread(&led(topic, &targets)) <= 2, "{topic:?}");
    }
}

#[test]
fn an_even_cluster_is_left_as_it_is() {
    let current = dealt(7, 5, 2, 3);
    let plan = plan(&current, &brokers(&[""; 3]), &[1, 2, 3]).unwrap();
    assert!(current.iter().zip(&plan).all(|(old, new)| old.replicas == *new));
}

#[test]
fn racks_come_before_evenness() {
    let (current, targets) = (dealt(4, 6, 3, 3), [1, 2, 3, 4]);
    let plan = plan(&current, &brokers(&["a", "b", "c", "a"]), &targets).unwrap();
    assert_eq!(held(&plan, &targets), [12, 24, 24, 12]);
    assert_eq!(moves(&current, &plan), 12);
}

#[test]
fn a_broker_that_is_left_out_is_emptied() {
    let current = dealt(10, 8, 2, 4);
    let plan = plan(&current, &brokers(&[""; 4]), &[1, 2, 4]).unwrap();
    assert_eq!(held(&plan, &[3]), [0]);
    assert!(spread(&held(&plan, &[1, 2, 4])) <= 1);
    assert_eq!(moves(&current, &plan), 40);
}

#[test]
fn too_few_brokers_for_a_topic_are_refused() {
    let error = plan(&dealt(1, 1, 3, 3), &brokers(&[""; 3]), &[1, 2]).unwrap_err();
    assert_eq!(error.to_string(), "\"topic-0\" has 3 replicas, which need more brokers than 2");
}

#[test]
fn busy_leaders_on_one_broker_are_traded_for_quiet_ones_without_copying_data() {
    let mut current = dealt(9, 1, 3, 3);
    current
        .iter_mut()
        .for_each(|p| p.messages_per_second = if p.replicas[0] == 1 { 100.0 } else { 1.0 });
    let plan = plan(&current, &brokers(&[""; 3]), &[1, 2, 3]).unwrap();
    let busy = current.iter().zip(&plan).filter(|(old, _)| old.messages_per_second > 1.0);
    assert_eq!(busy.map(|(_, new)| new[0]).collect::<BTreeSet<_>>().len(), 3);
    assert_eq!((led(&plan, &[1, 2, 3]), moves(&current, &plan)), (vec![3; 3], 0));
}

#[test]
fn any_cluster_ends_even_and_keeps_its_replicas_and_racks() {
    let mut random = Pcg64::seed_from_u64(7);
    for case in 0..300 {
        let count = random.random_range(3..9_usize);
        let racked = case % 2 == 0;
        let racks: Vec<_> =
            (0..count).map(|n| if racked { ["a", "b", "c"][n % 3] } else { "" }).collect();
        let mut old: Vec<i32> = (1..=random.random_range(3..=count) as i32).collect();
        let mut current = dealt(random.random_range(1..9), random.random_range(1..9), 1, 1);
        for placement in &mut current {
            old.shuffle(&mut random);
            placement.replicas = old[..random.random_range(2..=3)].to_vec();
            placement.messages_per_second = random.random_range(0.0..100.0);
        }
        let targets: Vec<i32> = (1..=random.random_range(3..=count) as i32).collect();
        let plan = plan(&current, &brokers(&racks), &targets).unwrap();

        let racks_of =
            |ids: &[i32]| ids.iter().map(|id| racks[*id as usize - 1]).collect::<BTreeSet<_>>();
        for (old, new) in current.iter().zip(&plan) {
            assert_eq!(
                new.iter().collect::<BTreeSet<_>>().len(),
                old.replicas.len(),
                "case {case}"
            );
            assert!(new.iter().all(|id| targets.contains(id)), "case {case}");
            assert!(racks_of(new).len() >= racks_of(&old.replicas).len(), "case {case}");
        }
        if !racked {
            assert!(spread(&held(&plan, &targets)) <= 1, "case {case}");
            assert!(spread(&led(&plan, &targets)) <= 1, "case {case}");
        }
        if !racked && old.iter().all(|id| targets.contains(id)) {
            let before: Vec<_> = current.iter().map(|p| p.replicas.clone()).collect();
            let gained = held(&plan, &targets).into_iter().zip(held(&before, &targets));
            let fewest: usize = gained.map(|(after, before)| after.saturating_sub(before)).sum();
            assert_eq!(moves(&current, &plan), fewest, "case {case}");
        }
    }
}

#[test]
fn a_partition_that_is_offline_or_catching_up_stays_and_so_does_its_broker() {
    let mut current = dealt(1, 6, 2, 2);
    current.iter_mut().take(5).for_each(|partition| partition.pinned = true);
    let evened = plan(&current, &brokers(&[""; 3]), &[1, 2, 3]).unwrap();
    assert!(current.iter().zip(&evened).take(5).all(|(old, new)| old.replicas == *new));
    assert_eq!(moves(&current, &evened), 1);

    let refusal = plan(&current, &brokers(&[""; 3]), &[1, 3]).unwrap_err();
    assert_eq!(refusal, Refusal::Pinned { broker: 2, topic: "topic-0".into(), index: 0 });
}

#[test]
fn a_broker_is_not_emptied_at_the_cost_of_a_rack() {
    let current = [Partition { replicas: vec![1, 2], bytes: 100, ..Partition::default() }];
    let mut brokers = brokers(&["a", "b", "a", "b"]);
    brokers[3].room = Some(50);
    let refusal = plan(&current, &brokers, &[1, 3, 4]).unwrap_err();
    assert!(matches!(refusal, Refusal::NoRoom { broker: 2, .. }), "{refusal}");
}

#[test]
fn no_plan_copies_more_to_a_broker_than_it_has_room_for() {
    let mut random = Pcg64::seed_from_u64(8);
    let (mut planned, mut refused) = (0, 0);
    for case in 0..300 {
        let mut current = dealt(4, 6, 2, random.random_range(3..=5));
        current.iter_mut().for_each(|partition| partition.bytes = random.random_range(0..100));
        let mut brokers = brokers(&[""; 6]);
        brokers.iter_mut().for_each(|broker| broker.room = Some(random.random_range(0..300)));
        let keep: Vec<i32> = (random.random_range(1..=2)..=6).collect();
        let Ok(plan) = plan(&current, &brokers, &keep) else {
            assert!(!keep.contains(&1), "case {case}: evening out never needs room");
            refused += 1;
            continue;
        };
        planned += 1;
        assert!(plan.iter().flatten().all(|id| keep.contains(id)), "case {case}");
        for Broker { id, room, .. } in &brokers {
            let with_plan = current.iter().zip(&plan);
            let copied =
                with_plan.filter(|(old, new)| new.contains(id) && !old.replicas.contains(id));
            assert!(Some(copied.map(|(old, _)| old.bytes).sum()) <= *room, "case {case}");
        }
    }
    assert!(planned > 150 && refused > 10, "{planned} planned, {refused} refused");
}

#[test]
fn the_throttle_covers_what_a_leader_sends_to_every_follower() {
    let busy = |replicas: &[i32]| Partition {
        replicas: replicas.to_vec(),
        leader: Some(1),
        bytes_per_second: Some(20e6),
        ..Partition::default()
    };
    let current = [busy(&[1, 2]), busy(&[1, 2]), busy(&[1, 2])];
    // One is moved, one only changes its leader, and one stays.
    let traffic = throttle::live_traffic(&current, &[vec![1, 3], vec![2, 1], vec![1, 2]]);
    assert_eq!(traffic, Some(BytesPerSecond(60e6)));
    assert_eq!(throttle::choose(None, traffic), Ok(BytesPerSecond(122e6)));
    assert!(throttle::choose(Some(BytesPerSecond(50e6)), traffic).is_err());
    assert_eq!(throttle::choose(None, None), Ok(BytesPerSecond(50e6)));
}
