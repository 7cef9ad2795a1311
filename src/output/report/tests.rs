//! No two figures of a report disagree, whatever is asked of whichever cluster; and a report stays short.

use std::collections::BTreeSet;
use std::time::Duration;

use partwise_core::advice::story::{Story, TODAY};
use partwise_core::model::capacity::{Check, Urgency, Verdict};
use partwise_core::model::concern::{Concern, Trouble};
use partwise_core::model::condition::ActionKind;
use partwise_core::model::facts::{Basis, DayPeak, ProcessingTime};
use partwise_core::model::filter::Filter;
use partwise_core::model::policy::{GroupRule, TopicRule};
use partwise_core::model::review::{Status, TopicReview};
use partwise_core::model::time::{DAY, HOUR};
use partwise_core::model::units::number;
use partwise_core::model::what_if::{Factor, WhatIf};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::summary::Scope;
use super::*;

#[derive(Debug, Clone)]
struct Topic {
    partitions: u32,
    rate: f64,
    /// Each group's milliseconds for a message, its members, and what ails it.
    groups: Vec<(u64, u32, u8)>,
    /// What is unusual about the topic or its rule.
    twist: u8,
    accepted: usize,
}

fn topic() -> impl Strategy<Value = Topic> {
    let groups = prop::collection::vec((1_u64..60, 1_u32..12, 0_u8..12), 0..3);
    (1_u32..30, 1.0..400.0, groups, 0_u8..10, 0_usize..24).prop_map(
        |(partitions, rate, groups, twist, accepted)| Topic {
            partitions,
            rate,
            groups,
            twist,
            accepted,
        },
    )
}

/// Topics `a.0`, `b.1`, `a.2` and so on, which belong to `a` and `b`.
fn cluster(brokers: i32, topics: &[Topic]) -> Story {
    let mut story = Story::with_brokers(brokers);
    for (index, it) in topics.iter().enumerate() {
        let name = format!("{}.{index}", ["a", "b"][index % 2]);
        let facts = story.topic(&name, it.partitions, 3, it.rate);
        let peak = |day: i32| DayPeak {
            day: TODAY + day,
            rate: it.rate as f32 * (1.0 + day as f32 / 100.0),
        };
        match it.twist {
            0 => facts.daily_peaks = (-60..0).map(peak).collect(),
            1 | 2 if it.partitions > 2 => story.set_hot(&name, 0.7),
            _ => {}
        }
        let rule = story.rule(&format!(r"(.)\.{index}"));
        rule.owner = Some("$1".into());
        match it.twist {
            3 => rule.growth = Some(2.0),
            4 => rule.allowed_partitions = Some(vec![4, 16, 64]),
            5 => rule.max_partitions = Some(6),
            _ => {}
        }
        for (number, (millis, members, ailment)) in it.groups.iter().enumerate() {
            let group = format!("g{index}-{number}");
            story.group(&group, &name, *millis);
            story.set_members(&group, (*members).min(it.partitions));
            afflict(&mut story, &group, &name, *ailment);
            // Some groups also read the first topic.
            if *ailment >= 10 && index > 0 {
                story.group(&group, "a.0", *millis);
            }
        }
        if let Some(what) = Concern::main().nth(it.accepted).filter(|what| !what.is_calm()) {
            story.accept(&name, what.into_str(), 30);
        }
    }
    story
}

fn afflict(story: &mut Story, group: &str, topic: &str, ailment: u8) {
    match ailment {
        0 => story.stall(group, topic, 600.0),
        1 => story.stall(group, topic, 6.9 * DAY),
        2..=4 => story.set_behind(group, topic, 5.0 * HOUR),
        _ => {}
    }
    story.subscription(group, topic).lag_grows = ailment == 3;
    let rule = story.policy.groups.last_mut().unwrap();
    rule.max_lag = (ailment == 4).then_some(Duration::from_secs(60));
    rule.sizes = (ailment == 6).then_some(false);
    if ailment == 5 {
        let (basis, upper) = (Basis::Bound, rule.processing_time.take().map(|it| it.as_secs_f64()));
        story.subscription(group, topic).processing =
            Some(Box::new(ProcessingTime { basis, lower: None, estimate: None, upper, age: None }));
    }
}

fn filter(choice: u8, review: &Review) -> Filter {
    let first_group = review.groups.first().map(|it| it.group.to_string());
    match choice {
        0 => Filter { owners: vec!["a".into()], ..Filter::default() },
        1 => Filter { topics: vec!["a.0".into()], ..Filter::default() },
        2 => Filter { groups: Vec::from_iter(first_group), ..Filter::default() },
        3 => Filter {
            statuses: vec![Trouble::Stalled.into(), Status::Ok.into()],
            ..Filter::default()
        },
        _ => Filter::default(),
    }
}

fn figure(text: &str) -> f64 {
    text.split(' ').next().unwrap().replace(',', "").parse().unwrap()
}

/// The cell of a topic's row in the table of topics.
fn cell(review: &Review, topic: &TopicReview, title: &str) -> String {
    let table = tables::topics(&[(review, topic)]);
    let column = table.columns.iter().position(|column| column.title == title).unwrap();
    table.rows[0][column].clone()
}

fn assert_overview_agrees(review: &Review) {
    let agenda = tasks::by_urgency(review);
    let tasks = || agenda.iter().flat_map(|(.., tasks)| tasks);
    let pressing = agenda.iter().filter(|(urgency, ..)| *urgency != Urgency::Later);
    let pressing = pressing.flat_map(|(.., tasks)| tasks).flat_map(|task| &task.topics);
    let pressing: BTreeSet<_> = pressing.map(|topic| &topic.topic).collect();
    let (scope, total) = (Scope::all(review), review.topics.len());
    let headline = scope.headline();
    match pressing.len() {
        0 => assert!(headline.starts_with("No") || headline.contains("needs no "), "{headline}"),
        _ if total == 1 => assert!(headline.starts_with("The topic needs work"), "{headline}"),
        count => {
            assert!(headline.starts_with(&format!("{count} of {total} topics need")), "{headline}")
        }
    }
    let [Some(partitions), Some(peaks)] = [0, 1].map(|index| scope.tiles().get(index).cloned())
    else {
        return assert_eq!(total, 0);
    };
    let column =
        |title| review.topics.iter().map(|it| figure(&cell(review, it, title))).sum::<f64>();
    assert_eq!(figure(&partitions.1), column("Has"));
    assert!((figure(&peaks.1) / column("Peak") - 1.0).abs() < 0.01, "{peaks:?}");
    let change = |task: &tasks::Task| {
        Some(i64::from(task.action.partitions?) - i64::from(task.topic()?.partitions))
    };
    let added: i64 = tasks().filter_map(change).filter(|change| *change > 0).sum();
    assert_eq!(figure(&partitions.2), added as f64);
    if review.filter.is_empty() {
        let brokers = review.cluster.total.unwrap();
        assert_eq!(
            brokers.leaders_after as i64 - brokers.leaders as i64,
            tasks().filter_map(change).sum::<i64>()
        );
        assert!((brokers.peak_messages_per_second.unwrap() / figure(&peaks.1) - 1.0).abs() < 0.01);
    }
}

fn assert_topic_agrees(review: &Review, topic: &TopicReview) {
    let answers = checklist::answers(topic, partwise_core::model::capacity::Date(TODAY));
    let peak = number(figure(&cell(review, topic, "Peak")));
    assert!(answers[0].text.starts_with(&format!("peak {peak} ")), "{}", answers[0].text);
    assert!(reasoning::arithmetic(topic)[0].1.contains(&peak));
    assert!(topic.troubles.is_empty() || !cell(review, topic, "Status").contains("ok"));
    if topic.troubles.contains(&Trouble::Stalled) || topic.status == Status::UnderPartitioned {
        assert_eq!(topic.capacity.checklist[&Check::Parallelism], Verdict::Attention);
    }
    match (tables::headroom(topic), topic.status) {
        (Some((times, _)), Status::UnderPartitioned) => assert!(times < 1.0, "{times}"),
        (Some((times, _)), Status::Skewed) if times < 1.0 => {
            assert_eq!(topic.capacity.checklist[&Check::PartitionCapacity], Verdict::Attention)
        }
        (Some((times, _)), Status::Ok | Status::OverPartitioned) => {
            assert!(times >= 1.0, "{times}")
        }
        _ => {}
    }
    let put_off =
        review.accepted.iter().filter(|it| it.topic == topic.topic).flat_map(|it| &it.actions);
    let actions: Vec<_> = topic.capacity.actions.iter().chain(put_off).collect();
    let counts: Vec<u32> = actions.iter().filter_map(|action| action.partitions).collect();
    if review.filter.groups.is_empty() {
        assert_eq!(counts, Vec::from_iter(topic.recommended.filter(|it| *it != topic.partitions)));
    }
    for action in actions {
        let Some(group) = topic.groups.iter().find(|it| Some(&it.group) == action.group.as_ref())
        else {
            continue;
        };
        if let Some(required) = action.required_consumers {
            assert_eq!(Some(required), group.required_consumers);
            assert!(
                action
                    .arithmetic
                    .as_ref()
                    .unwrap()
                    .contains(&format!("so {}", number(required.into()))),
                "{action:?}"
            );
        }
        assert!(action.consumers.is_none() || action.consumers == group.recommended_consumers);
        assert!(
            action.kind != ActionKind::AddConsumers || action.consumers > Some(group.consumers())
        );
    }
    let hottest = topic.capacity.partition_shares.first().map_or(0.0, |share| f64::from(*share));
    if topic.recommended > Some(topic.partitions) && hottest > 0.0 {
        let key = hottest - (1.0 - hottest) / f64::from(topic.partitions - 1);
        let each = topic.capacity.partition_messages_per_second.unwrap();
        assert!(key * topic.sized_peak().unwrap() <= each, "partitions for a hot key");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn no_two_figures_disagree(
        brokers in 3..8,
        topics in prop::collection::vec(topic(), 1..6),
        factors in (prop::option::of(0.5..5.0), prop::option::of(0.5..5.0)),
        asked_brokers in prop::option::of(3_u32..9),
        choice in 0_u8..7,
    ) {
        let mut story = cluster(brokers, &topics);
        let factors = [(factors.0, None), (factors.1, r"a\..*".parse().ok())];
        let factors = factors.into_iter().filter_map(|(growth, topics)| Some(Factor { growth: growth?, topics }));
        story.policy.what_if = WhatIf::new(factors.collect(), asked_brokers).unwrap();
        let whole = story.review();
        // As `report` gets it from the daemon.
        let mut review: Review = serde_json::from_str(&render(&whole, Format::Json).unwrap()).unwrap();
        filter(choice, &whole).apply(&mut review);

        assert_overview_agrees(&review);
        review.topics.iter().for_each(|topic| assert_topic_agrees(&review, topic));
        super::counts::assert_one_number(&review);
        let headline = Scope::all(&review).headline();
        for format in [Format::Text, Format::Markdown] {
            let output = render(&review, format).unwrap();
            prop_assert!(output.contains(&headline));
            prop_assert_eq!(output.to_lowercase().contains("filtered"), !review.filter.is_empty());
        }
        if choice == 0 {
            let page = render(&whole, Format::Html).unwrap();
            let overview = format!("data-owner=\"a\" hidden><h1>{headline}</h1>");
            prop_assert!(page.contains(&overview));
        }
    }
}

/// Healthy topics that all belong to `shop`, and five that are sick in different ways.
fn large_shop(healthy: usize, partitions: u32, brokers: i32) -> Story {
    let mut story = Story::with_brokers(brokers);
    let sick = ["orders", "payments", "stock", "mail", "search"]
        .map(|name| (format!("shop.{name}"), 3, 170.0));
    let healthy = (0..healthy).map(|index| (format!("shop.events-{index}"), partitions, 200.0));
    for (name, partitions, rate) in sick.into_iter().chain(healthy) {
        story
            .topic(&name, partitions, brokers.min(3) as usize, rate)
            .peak
            .as_mut()
            .unwrap()
            .provisional = true;
        story.group(&name.replace("shop.", "reader-of-"), &name, 20);
    }
    story.set_hot("shop.stock", 0.7);
    story.stall("reader-of-mail", "shop.mail", 6.9 * DAY);
    story.set_behind("reader-of-search", "shop.search", 42.0 * HOUR);
    let (pattern, cost) = (".*".parse().ok(), Some(Duration::from_millis(20)));
    story.policy.groups =
        vec![GroupRule { pattern, processing_time: cost, ..GroupRule::default() }].into();
    *story.rule("") = TopicRule {
        pattern: r"(\w+)\..*".parse().ok(),
        owner: Some("$1".into()),
        ..TopicRule::default()
    };
    story
}

fn filtered(story: &Story, filter: Filter, format: Format) -> String {
    let mut review = story.review();
    filter.apply(&mut review);
    render(&review, format).unwrap()
}

#[test]
fn four_hundred_healthy_topics_and_five_sick_ones_fit_a_ticket_and_one_fits_a_screen() {
    let story = large_shop(400, 10, 1);
    let owner = Filter { owners: vec!["shop".into()], ..Filter::default() };
    let text = filtered(&story, owner.clone(), Format::Text);
    println!("{} lines:\n{text}", text.lines().count());
    assert!(text.lines().count() <= 150 && text.contains("5 of 405 topics need work"));
    assert!(
        text.contains("Not listed: 400 topics (400 ok)")
            && text.contains("FILTERED: Only owner shop.")
    );
    assert_eq!(text.matches("replication factor is 1").count(), 1);
    assert!(filtered(&story, owner, Format::Markdown).len() < 30_000);

    let all = filtered(
        &story,
        Filter { statuses: vec![Status::Ok.into()], ..Filter::default() },
        Format::Text,
    );
    assert!(all.contains("shop.events-399") && !all.contains("Not listed"));
    let topic = Filter { topics: vec!["shop.orders".into()], ..Filter::default() };
    let group = Filter { groups: vec!["reader-of-search".into()], ..Filter::default() };
    // The topic's view also lists the steps.
    for (filter, most_lines) in [(topic, 70), (group, 40)] {
        let text = filtered(&story, filter, Format::Text);
        assert!(text.lines().count() <= most_lines, "{text}");
        assert!(text.contains("Cause: The topic has too few partitions"));
    }
}

#[test]
fn one_long_group_name_does_not_blow_a_report_up() {
    let mut story = large_shop(6, 10, 3);
    let usual = render(&story.review(), Format::Text).unwrap().len();
    story.group(&"long ".repeat(6_000), "shop.orders", 20);
    for format in [Format::Text, Format::Markdown] {
        assert!(render(&story.review(), format).unwrap().len() < 4 * usual);
    }
}

#[test]
fn the_served_page_of_twenty_thousand_partitions_is_small_and_the_rest_comes_on_demand() {
    let review = large_shop(2_000, 10, 3).review();
    let served = |extent| {
        let mut page = Vec::new();
        served_page(&review, &Served { extent, ..Served::default() }, &mut page).unwrap();
        String::from_utf8(page).unwrap()
    };
    let last = "reader-of-events-999<";
    let first = served(Extent::First);
    assert!(first.len() < 300_000 && !first.contains(last) && first.contains("Show all 2005"));
    let group = served(Extent::Group("reader-of-events-999".into()));
    assert!(group.len() < 100_000 && group.contains(last));
    let mut details = Vec::new();
    served_topic(&review, "shop.events-999", &mut details).unwrap();
    assert!(String::from_utf8(details).unwrap().contains("The checklist"));
}

#[test]
fn no_data_stale_data_and_imported_data_never_pass_for_a_clean_review() {
    let mut review = large_shop(0, 10, 3).review();
    review.imported = Some("It rests on 30 days of history".into());
    let mut stale = review.clone();
    stale.sampling.stale = true;
    for format in [Format::Text, Format::Markdown, Format::Html] {
        let output = render(&review, format).unwrap();
        assert!(output.contains("It rests on 30 days of history") && !output.contains("since 20"));
        assert!(
            render(&stale, format).unwrap().contains("No fresh data; by the last known advice")
        );
        assert!(render(&Review::default(), format).unwrap().contains("Nothing is known until"));
    }
}

#[test]
fn a_daemon_says_which_days_it_imported_for_as_long_as_they_size_topics() {
    let mut story = large_shop(0, 10, 3);
    let now = story.facts.time;
    story.facts.imported = Some((now - 30.0 * DAY, now - 14.0 * DAY));
    let says = |story: &Story, format| {
        render(&story.review(), format).unwrap().to_lowercase().contains("partly imported")
    };
    let formats = [Format::Text, Format::Markdown, Format::Html, Format::Csv];
    assert!(formats.into_iter().all(|format| says(&story, format)));
    story.facts.imported = Some((now - 30.0 * DAY, now - 16.0 * DAY));
    assert!(!formats.into_iter().any(|format| says(&story, format)));
}

#[test]
fn nothing_is_green_while_it_is_not_timed_or_cannot_be_read() {
    let mut story = Story::with_brokers(3);
    story.topic("orders", 3, 3, 10.0);
    story.group("billing", "orders", 1);
    let count = |story: &Story, class: &str| {
        let page = render(&story.review(), Format::Html).unwrap();
        page.matches(&format!("class=\"status {class}\"")).count()
    };
    // A row and a filter, for the topic and for the group.
    assert_eq!(count(&story, "ok"), 4);
    story.policy.groups.clear();
    assert_eq!((count(&story, "ok"), count(&story, "not_timed")), (0, 4));
    story.facts.groups.get_mut("billing").unwrap().stale = true;
    assert_eq!((count(&story, "ok"), count(&story, "unknown")), (0, 4));
    let review = story.after(0.0);
    assert_eq!(cell(&review, &review.topics[0], "Status"), "unknown (stale)");
    let group = Filter { groups: vec!["billing".into()], ..Filter::default() };
    let text = filtered(&story, group, Format::Text);
    assert!(text.contains("GROUP billing on orders: unknown (stale)\n"), "{text}");
}

#[test]
fn a_mean_above_the_peak_is_explained() {
    let mut story = Story::with_brokers(3);
    story.topic("orders", 3, 3, 20.0).mean_rate = Some(23.4);
    let markdown = render(&story.review(), Format::Markdown).unwrap();
    assert!(markdown.contains("peak 20 msg/s; mean 23.4, lifted by a one-off"), "{markdown}");
}

#[test]
fn the_first_minutes_promise_neither_enough_partitions_nor_that_nothing_changed() {
    let mut story = Story::with_brokers(3);
    story.topic("orders", 3, 3, 10.0).watched = 60.0;
    let page = render(&story.after(0.0), Format::Html).unwrap();
    assert!(page.contains("no advice yet") && page.contains("once partwise has watched for"));
}

#[test]
fn a_trouble_without_an_action_of_its_own_is_dated_and_a_proven_need_is_marked_as_the_least() {
    let mut story = Story::with_brokers(3);
    story.topic("orders", 3, 3, 170.0);
    let (lower, estimate, upper) = (Some(0.018), Some(0.02), Some(0.022));
    story.group("billing", "orders", 1).processing =
        Some(Box::new(ProcessingTime { basis: Basis::Backlog, lower, estimate, upper, age: None }));
    story.policy.groups.clear();
    story.after(0.0);
    story.set_behind("billing", "orders", HOUR);
    let review = story.after(2.0 * HOUR);
    let cells = ["Status", "Since", "Needs"].map(|it| cell(&review, &review.topics[0], it));
    assert_eq!(cells, ["far_behind, under_partitioned", "02:00", "≥ 4"]);
}

#[test]
fn a_bound_is_marked_and_a_slowed_group_has_both_its_times_named() {
    let mut story = Story::with_brokers(3);
    story.topic("orders", 3, 3, 10.0);
    let time = |seconds| {
        let (basis, it) = (Basis::Backlog, Some(seconds));
        ProcessingTime { basis, lower: it, estimate: it, upper: it, age: None }
    };
    let facts = story.group("billing", "orders", 1);
    facts.processing = Some(Box::new(time(0.401)));
    facts.slowed = Some(
        partwise_core::model::facts::Slowed {
            before: time(0.146),
            for_seconds: HOUR,
            proven: true,
            deploy: None,
        }
        .into(),
    );
    (facts.lag_seconds, facts.lag_seconds_at_least) = (Some(0.0143), true);
    story.policy.groups.clear();
    let markdown = render(&story.review(), Format::Markdown).unwrap();
    for said in ["≥ 14.3 ms", "has slowed, and takes 401 ms", "what it took before: 146 ms"] {
        assert!(markdown.contains(said), "{said} in {markdown}");
    }
}
