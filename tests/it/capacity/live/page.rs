//! The page, in a real browser.

use serde_json::json;

use super::browser::{Browser, ENTER, LEFT};
use crate::capacity::traces::{self, HOSTILE, replay};
use crate::support::kafka::eventually;
use crate::support::partwise::Daemon;

const TOPICS: &str = "[data-topic] button";

#[test]
fn the_served_page_can_be_read_sorted_filtered_and_asked_what_if() {
    let (daemon, browser) = (Daemon::demo(), Browser::start());
    daemon.wait_until_ready();
    browser.visit(&daemon.url("/"));
    assert_eq!(browser.texts(".banner strong"), ["Simulated"]);
    assert_eq!(browser.texts("h2")[0], "What needs doing");
    assert_eq!(browser.texts("[data-topic] .status")[0], "Under-partitioned");
    assert!(browser.texts("#outlook td").iter().any(|cell| cell.ends_with(" days")));

    opens_a_topic_by_keyboard(&browser);
    fits_any_screen_in_either_scheme(&browser);
    sorts_and_filters(&browser);

    browser.press("[name=growth]", "3");
    browser.press("[name=brokers]", &format!("7{ENTER}"));
    eventually("the what-if", || (browser.texts(".banner strong").len() == 2).then_some(()));
    assert!(browser.texts(".banner")[1].contains("3 times the traffic, and 7 brokers"));
    assert_eq!(browser.texts("#brokers tr").len(), 1 + 7);

    assert_eq!(browser.eval("performance.getEntriesByType('resource').length"), 0);
    assert_eq!(browser.complaints(), json!([]));
}

fn opens_a_topic_by_keyboard(browser: &Browser) {
    browser.press(TOPICS, ENTER);
    assert_eq!(browser.texts(".details svg").len(), 4);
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
                .every(svg => svg.getBoundingClientRect().width == svg.parentElement.clientWidth)";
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
    browser.press("thead th:nth-child(5) button", ENTER);
    let peaks = browser.texts("[data-topic] > :nth-child(5)");
    let peaks: Vec<f64> =
        peaks.iter().map_while(|peak| peak.replace(',', "").parse().ok()).collect();
    assert!(peaks.len() > 5 && peaks.is_sorted_by(|a, b| a >= b), "{peaks:?}");

    browser.click(".filters [value=idle]");
    assert!(browser.texts("[data-topic] .status").iter().all(|status| status == "Idle"));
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
    browser.click("#topics > .more");
    assert_eq!(browser.texts(TOPICS).len(), 2000);
    browser.press("#search", "topic-1999");
    browser.press("[data-topic]:not([hidden]) button", ENTER);
    assert!(!browser.texts(".details svg").is_empty());
    assert_eq!(browser.complaints(), json!([]));
}
