//! The page, in a real browser.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::browser::{Browser, ENTER, LEFT};
use crate::capacity::traces::{self, HOSTILE, replay};
use crate::support::kafka::eventually;
use crate::support::partwise::{Daemon, PATIENCE};

pub const TOPICS: &str = "#topic-table [data-topic] > th > button";
const STATUSES: &str = "#topic-table [data-topic] .status";
pub const GROUPS: &str = "#group-table tbody th a";

#[test]
fn the_served_page_can_be_read_sorted_filtered_and_asked_what_if() {
    let (daemon, browser) = (Daemon::demo(), Browser::start());
    daemon.wait_until_ready();
    browser.visit(&daemon.url("/"));
    assert_eq!(browser.texts(".banner strong"), ["Simulated"]);
    assert_eq!(browser.texts("h2")[0], "What needs doing");
    assert_eq!(browser.texts(STATUSES)[0], "Losing data");
    assert!(browser.texts("#outlook td").iter().any(|cell| cell.ends_with(" days")));

    opens_a_topic_by_keyboard(&browser);
    sorts_and_filters(&browser);
    an_alerts_link_shows_what_is_wrong_what_to_do_and_how_to_know(&browser, &daemon);
    let view = a_link_opens_the_same_view(&browser, &daemon);

    browser.press("[name=growth]", "3");
    browser.press("[name=brokers]", &format!("7{ENTER}"));
    eventually("the what-if", || (browser.texts(".banner strong").len() == 2).then_some(()));
    assert!(browser.texts("header .banner")[0].contains("3 times the traffic, and 7 brokers"));
    assert_eq!(browser.eval("location.hash"), view);
    assert_eq!(browser.texts("#brokers tr").len(), 1 + 7);

    let from_elsewhere =
        "performance.getEntriesByType('resource').filter(it => !it.name.startsWith(origin))";
    assert_eq!(browser.eval(from_elsewhere), json!([]));
    assert_eq!(browser.complaints(), json!([]));
    a_bad_what_if_is_refused(&browser, &daemon);
}

/// The addresses are those that config/alerts.test.yml expects of an alert.
fn an_alerts_link_shows_what_is_wrong_what_to_do_and_how_to_know(
    browser: &Browser,
    daemon: &Daemon,
) {
    let cases = [
        (
            "notifications.email&group=mailer",
            ["has committed nothing", "Raise the retention", "commits again"],
        ),
        (
            "reviews.submitted&group=moderation",
            ["since its deploy", "Roll back", "for a message again"],
        ),
        ("inventory.stock", ["Partition 0 gets", "Find the commonest keys", "even shares"]),
        ("orders.status", ["the topic's 3 partitions", "Grow from 3", "reads all"]),
    ];
    browser.emulate(1280, "light");
    for (link, [wrong, to_do, outcome]) in cases {
        browser.arrive(&daemon.url(&format!("/#topic={link}")));
        let first = |selector: &str| browser.texts(selector).remove(0);
        assert!(first(".reason").contains(wrong), "{}", first(".task"));
        assert!(
            first(".task").contains(to_do) && first(".outcome").contains(outcome),
            "{}",
            first(".task")
        );
        assert!(
            !first(".reason").contains("load factor")
                && browser.texts(".sums p, .sums dd").is_empty()
        );
        let outcome = "[...document.querySelectorAll('.outcome')].find(it => it.checkVisibility())";
        assert_eq!(
            browser.eval(&format!("{outcome}.getBoundingClientRect().bottom < innerHeight")),
            true
        );
        browser.screenshot(&link.replace("&group=", "-"));
    }
    browser.arrive(&daemon.url("/#group=moderation"));
    assert_eq!(browser.texts("h1"), ["Group moderation"]);
    assert!(
        browser.texts("[data-kind=steps] .deploy").len() > 1
            && browser.texts(".week rect").len() > 1
    );
    browser.arrive(&daemon.url("/#topic=gone"));
    assert_eq!(browser.texts("h1"), ["There is no topic gone in this review"]);

    browser.press("#search", "FRAUD");
    assert_eq!(browser.texts(GROUPS), ["fraud-check"]);
    assert_eq!(browser.texts(TOPICS), ["payments.captured"]);
    assert_eq!(browser.texts(".task").len(), 1);
    browser.click("#owner [value=marketing]");
    assert_eq!(browser.texts("#focus a")[0], "Other owners have 1 more topic for this");
}

/// Its reason is in view from anywhere on the page.
fn a_bad_what_if_is_refused(browser: &Browser, daemon: &Daemon) {
    browser.arrive(&daemon.url("/?topics=orders.status#at=findings"));
    assert!(browser.texts("header [role=alert]")[0].contains("a pattern without a factor"));
    assert_eq!(
        browser.eval("scrollY > 0 && document.querySelector('header').getBoundingClientRect().top"),
        0
    );
}

/// Returns the view's part of the address.
fn a_link_opens_the_same_view(browser: &Browser, daemon: &Daemon) -> Value {
    browser.arrive(&daemon.url("/"));
    let whole = browser.texts("h1, .tiles");
    browser.click("#owner [value=marketing]");
    assert!(
        browser.texts("h1")[0].contains(" of 3 topics")
            && browser.texts("h1, .tiles")[1] != whole[1]
    );
    for heading in ["#topic-table [data-key=peak]", "#group-table [data-key=group]"] {
        browser.click(&format!("{heading} button"));
    }
    browser.click("[data-topic='reviews.submitted'] > th > button");
    assert_eq!(browser.texts(GROUPS), ["coupon-export", "mailer", "moderation"]);
    let view = || browser.texts(&format!("{TOPICS}, {GROUPS}, [aria-sort], .details h4, #owned"));
    let sent = view();
    browser.revisit();
    assert_eq!(view(), sent);
    browser.eval("location.hash")
}

fn opens_a_topic_by_keyboard(browser: &Browser) {
    browser.press("[data-topic='orders.status'] > th > button", ENTER);
    assert_eq!(browser.texts(".details svg").len(), 4);
    for fold in [".details .sums summary", ".details .checklist summary"] {
        browser.press(fold, ENTER);
    }
    assert_eq!(browser.texts(".details .checklist dt").len(), 10);
    assert!(browser.texts(".details dd").iter().any(|line| line.contains("0.8 (load factor)")));
    assert_eq!(browser.eval("document.querySelector('.details').innerHTML.includes('NaN')"), false);
    browser.press(".details svg", LEFT);
    let reading = &browser.texts(".details output")[0];
    assert!(reading.contains(": ") && reading.ends_with("msg/s"), "{reading}");
}

fn sorts_and_filters(browser: &Browser) {
    let all = browser.texts(TOPICS);
    browser.press("#topic-table [data-key=peak] button", ENTER);
    let peaks = browser.texts("#topic-table [data-topic] > :nth-child(5)");
    let peaks: Vec<f64> = peaks
        .iter()
        .map_while(|peak| peak.split(' ').next()?.replace(',', "").parse().ok())
        .collect();
    assert!(peaks.len() > 5 && peaks.is_sorted_by(|a, b| a >= b), "{peaks:?}");

    browser.click("#groups .filters [value=not_timed]");
    assert!(browser.texts(GROUPS).contains(&"login-audit".to_owned()));
    assert!(browser.texts("#group-table .status").iter().all(|status| status == "Not timed"));
    browser.click(".filters [value=idle]");
    assert_eq!(browser.texts(STATUSES), ["Idle"]);
    assert_eq!(browser.texts(".details").len(), 0);
    // A link from the to-do list reaches its topic through any filter.
    browser.click(".agenda .subject a[href^='#topic=']");
    browser.awaits(TOPICS, &["notifications.email"]);
    browser.click("#focus a");

    let tasks = browser.texts(".task").len();
    browser.click("#owner option:nth-child(2)");
    assert!((1..all.len()).contains(&browser.texts(TOPICS).len()));
    assert!(browser.texts(".task").len() < tasks);
    browser.click("#owner option");
    browser.press("#search", &all[0].to_uppercase());
    assert_eq!(browser.texts(TOPICS), all[..1]);
}

#[test]
fn a_large_review_is_served_in_part_and_the_rest_comes_when_it_is_needed() {
    let topic = |n: u64| (format!("topic-{n:03}"), format!("group {n:03}"), 30);
    let state = traces::state_of(&traces::steady(&(0..150).map(topic).collect::<Vec<_>>()));
    // A listener that never answers, so that the review stays the saved one.
    let broker = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = format!("state.dir = '{}'", state.path().display());
    let daemon = Daemon::run(&broker.local_addr().unwrap().to_string(), &config);
    daemon.wait_for("the saved review", PATIENCE, |review| review["topics"][149].is_object());
    let browser = Browser::start();
    let rows = || browser.eval(&format!("document.querySelectorAll('{TOPICS}').length"));
    let afresh = |path| browser.arrive(&daemon.url(path));

    afresh("/");
    assert_eq!(rows(), 100);
    browser.click(TOPICS);
    browser.awaits(".details .checklist summary", &["The checklist"]);
    browser.press("#search", "topic-149");
    eventually("the search", || (browser.texts(TOPICS) == ["topic-149"]).then_some(()));

    afresh("/#topic=topic-140&group=group+140");
    eventually("the group", || (browser.texts("h1") == ["Group group 140"]).then_some(()));
    assert_eq!((rows(), browser.texts("#group-cards h3").len()), (json!(1), 1));
    afresh("/#topic=topic-141");
    browser.awaits(".details .checklist summary", &["The checklist"]);
    assert_eq!(browser.texts(TOPICS), ["topic-141"]);

    afresh("/");
    let link = browser.eval("document.querySelector('#save a').getAttribute('href')");
    let (_, saved) = daemon.get(&format!("/{}", link.as_str().unwrap()));
    assert_eq!(saved.matches("<summary>The checklist").count(), 150);
    browser.preview_print();
    assert_eq!((browser.texts(TOPICS).len(), browser.texts(GROUPS).len()), (150, 150));
    assert_eq!(browser.complaints(), json!([]));
}

#[test]
fn a_saved_page_keeps_hostile_names_as_text_and_copes_with_two_thousand_topics() {
    let browser = Browser::start();
    browser.open(&replay(&traces::hostile(), "html"));
    browser
        .eval(&format!("document.querySelectorAll('{TOPICS}').forEach(button => button.click())"));
    let names = browser.texts(".details .scroll td:first-child");
    let shown = |name: &str| name.replace('\r', r"\r").replace('\u{1b}', r"\u{1b}");
    let shown = |name| shown(name).replace('\u{9b}', r"\u{9b}").replace('\u{202e}', r"\u{202e}");
    assert_eq!(names, HOSTILE.map(shown));
    let injected =
        "document.querySelectorAll('img, [onmouseover], [onerror], form, [href^=http]').length";
    assert_eq!(
        (browser.eval(injected), browser.eval("document.scripts.length")),
        (json!(0), json!(1))
    );

    let topic =
        |n: u64| (format!("topic-{n}"), format!("group-{n}"), if n < 50 { 200 } else { 30 });
    browser.open(&replay(&traces::steady(&(0..2000).map(topic).collect::<Vec<_>>()), "html"));
    assert_eq!(browser.texts("h1"), ["50 of 2,000 topics need work; the cluster needs attention"]);
    assert_eq!((browser.texts(TOPICS).len(), browser.texts(".task").len()), (100, 20));
    browser.preview_print();
    assert_eq!((browser.texts(TOPICS).len(), browser.texts(".task").len()), (2000, 51));
    browser.emulate(1280, "light");
    browser.click("#topics .more");
    assert_eq!(browser.texts(TOPICS).len(), 2000);
    browser.press("#search", "topic-1999");
    browser.press("#topic-table [data-topic]:not([hidden]) button", ENTER);
    assert!(!browser.texts(".details svg").is_empty());
    assert_eq!(browser.complaints(), json!([]));
}
