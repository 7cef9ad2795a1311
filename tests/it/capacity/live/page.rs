//! The page, in a real browser.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::browser::{Browser, ENTER, LEFT};
use crate::capacity::traces::{self, HOSTILE, replay};
use crate::support::kafka::eventually;
use crate::support::partwise::{Daemon, PATIENCE};

const TOPICS: &str = "#topic-table [data-topic] > th > button";
const STATUSES: &str = "#topic-table [data-topic] .status";
const GROUPS: &str = "#group-table tbody th a";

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
    fits_any_screen_in_either_scheme(&browser);
    sorts_and_filters(&browser);
    an_alerts_link_shows_the_group_and_its_cause(&browser, &daemon);
    let view = a_link_opens_the_same_view(&browser, &daemon);

    browser.press("[name=growth]", "3");
    browser.press("[name=brokers]", &format!("7{ENTER}"));
    eventually("the what-if", || (browser.texts(".banner strong").len() == 2).then_some(()));
    assert!(browser.texts("header .banner")[0].contains("3 times the traffic, and 7 brokers"));
    assert_eq!(browser.eval("location.hash"), view);
    assert_eq!(browser.texts("#brokers tr").len(), 1 + 7);

    assert_eq!(browser.eval("performance.getEntriesByType('resource').length"), 0);
    assert_eq!(browser.complaints(), json!([]));
}

/// The address is the one that config/alerts.test.yml expects of an alert.
fn an_alerts_link_shows_the_group_and_its_cause(browser: &Browser, daemon: &Daemon) {
    browser.visit("about:blank");
    browser.visit(&daemon.url("/#topic=notifications.email&group=mailer"));
    assert_eq!(browser.texts("h1"), ["Group mailer"]);
    assert!(browser.texts("#focus .cause")[0].starts_with("It is stuck at offset"));
    let cause = "document.querySelector('#focus .cause').getBoundingClientRect()";
    assert_eq!(browser.eval(&format!("{cause}.top > 0 && {cause}.bottom < innerHeight")), true);
    assert_eq!(browser.texts(GROUPS), ["mailer"]);

    browser.press("#search", "FRAUD");
    assert_eq!(browser.texts(GROUPS), ["fraud-check"]);
    assert_eq!(browser.texts(TOPICS), ["payments.captured"]);
}

/// Returns the view's part of the address.
fn a_link_opens_the_same_view(browser: &Browser, daemon: &Daemon) -> Value {
    browser.visit("about:blank");
    browser.visit(&daemon.url("/"));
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
    assert_eq!(browser.texts(".details svg").len(), 5);
    assert_eq!(browser.texts(".details .checklist dt").len(), 10);
    assert!(browser.texts(".details dd").iter().any(|line| line.contains("/ 0.8 / 0.99")));
    assert_eq!(browser.eval("document.querySelector('.details').innerHTML.includes('NaN')"), false);
    browser.press(".details svg", LEFT);
    let reading = &browser.texts(".details output")[0];
    assert!(reading.contains(": ") && reading.ends_with("msg/s"), "{reading}");
}

fn fits_any_screen_in_either_scheme(browser: &Browser) {
    let background = || browser.eval("getComputedStyle(document.body).backgroundColor");
    let fits = "document.documentElement.scrollWidth <= innerWidth && [...document.querySelectorAll('svg')]\
                .every(svg => Math.abs(svg.getBoundingClientRect().width - svg.parentElement.clientWidth) < 1)";
    let backgrounds = [(360, "dark"), (800, "dark"), (1280, "light")].map(|(width, scheme)| {
        browser.emulate(width, scheme);
        eventually("the page to fit", || (browser.eval(fits) == true).then_some(()));
        background()
    });
    assert_ne!(backgrounds[0], backgrounds[2]);
    browser.click("#theme");
    assert_eq!(background(), backgrounds[0]);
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

    browser.click(".filters [value=idle]");
    assert_eq!(browser.texts(STATUSES), ["Idle"]);
    assert_eq!(browser.texts(".details").len(), 0);
    // A link from the to-do list reaches its topic through any filter.
    browser.click(".agenda .subject a[href^='#topic=']");
    eventually("the linked topic", || (browser.texts(TOPICS).len() == all.len()).then_some(()));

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
    let afresh = |path| {
        browser.visit("about:blank");
        browser.visit(&daemon.url(path));
    };

    afresh("/");
    assert_eq!(rows(), 100);
    browser.click(TOPICS);
    eventually("the details", || {
        (browser.texts(".details .checklist dt").len() == 10).then_some(())
    });
    browser.press("#search", "topic-149");
    eventually("the search", || (browser.texts(TOPICS) == ["topic-149"]).then_some(()));

    afresh("/#topic=topic-140&group=group+140");
    eventually("the group", || (browser.texts("h1") == ["Group group 140"]).then_some(()));
    assert_eq!(rows(), 1);

    afresh("/");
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
