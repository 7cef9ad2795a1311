//! The page keeps to a browser's habits: any window, paper, Back, and staying up to date.

use serde_json::json;

use super::browser::{Browser, ENTER};
use super::page::{GROUPS, TOPICS};
use crate::support::kafka::{Cluster, eventually};
use crate::support::partwise::Daemon;

/// The width in pixels between the margins of A4.
const A4: u32 = 718;

/// The names in the two tables that are broken anywhere but after a dot, a hyphen or an underscore.
const BROKEN_NAMES: &str = "[...document.querySelectorAll('[data-sorted-by] > tbody > [data-topic] :is(a, button > span)')]\
    .filter(name => new Set([...name.getClientRects()].map(line => line.top)).size > name.textContent.split(/[._-]/).length)\
    .map(name => name.textContent)";

/// Nothing is wider than its place, and each chart is drawn for the width that it has.
const FITS: &str = "[document.documentElement, ...document.querySelectorAll('.card:has(> table)')]\
    .every(it => it.scrollWidth <= it.clientWidth) && [...document.querySelectorAll('figure > svg')]\
    .every(svg => Math.abs(svg.viewBox.baseVal.width / svg.parentElement.clientWidth - 1) < 0.1)";

#[test]
fn the_page_fits_a_phone_and_paper_and_goes_back_step_by_step() {
    let (daemon, browser) = (Daemon::demo(), Browser::start());
    daemon.wait_until_ready();
    browser.visit(&daemon.url("/#open=orders.status"));
    fits_any_window(&browser);
    keeps_its_theme(&browser);
    browser.arrive(&daemon.url("/"));
    goes_back(&browser);
    keeps_its_place_in_a_later_review(&browser);
    prints(&browser);
    assert_eq!(browser.complaints(), json!([]));
}

fn fits_any_window(browser: &Browser) {
    for width in [360, 800, 1000, 1100, 1280] {
        browser.emulate(width, "light");
        eventually(&format!("the page to fit {width} px"), || {
            (browser.eval(FITS) == true).then_some(())
        });
        assert_eq!(browser.eval(BROKEN_NAMES), json!([]), "{width} px");
        assert!(browser.texts("#group-table td:nth-child(9)")[0].ends_with(" h"), "how far behind");
        browser.eval("document.querySelector('#groups').scrollIntoView()");
        browser.screenshot(&format!("groups-{width}"));
    }
}

fn keeps_its_theme(browser: &Browser) {
    let background = || browser.eval("getComputedStyle(document.body).backgroundColor");
    let [dark, light] = ["dark", "light"].map(|scheme| {
        browser.emulate(1280, scheme);
        background()
    });
    assert_ne!(dark, light);
    browser.click("#theme");
    browser.revisit();
    assert_eq!(background(), dark);
    browser.click("#theme");
}

fn goes_back(browser: &Browser) {
    let seen = || browser.texts(&format!("h1, {TOPICS}, {GROUPS}"));
    browser.press("nav [href='#groups']", ENTER);
    assert_eq!(browser.eval("document.activeElement.textContent"), "Groups");
    let mut before = vec![seen()];
    for button in ["#group-table [data-key=group] button", "#groups .filters [value=not_timed]"] {
        browser.click(button);
        before.push(seen());
    }
    assert_eq!(browser.eval("location.hash"), "#group_sort=group&group_status=not_timed");
    browser.press("#search", "login");
    browser.back();
    eventually("the page before the search", || (Some(&seen()) == before.last()).then_some(()));

    let link = "#group-table [data-group=login-audit] th a";
    browser.click(link);
    browser.awaits("h1", &["Group login-audit"]);
    while let Some(earlier) = before.pop() {
        browser.back();
        eventually("the view before", || (seen() == earlier).then_some(()));
        let top =
            browser.eval(&format!("document.querySelector('{link}').getBoundingClientRect().top"));
        assert!((0.0..900.0).contains(&top.as_f64().unwrap()), "{top}");
    }
    browser.screenshot("back");
}

fn keeps_its_place_in_a_later_review(browser: &Browser) {
    browser.click("[data-topic='orders.status'] > th > button");
    browser.press(".details .checklist summary", ENTER);
    browser.press("[data-place^=add_partitions] .steps summary", ENTER);
    let state = "[scrollY, document.activeElement.textContent, document.querySelectorAll('.steps[open], .checklist[open]').length]";
    let before = browser.eval(state);
    browser.eval("document.querySelector('main').id = 'earlier'");
    browser.look_again();
    browser.awaits("#earlier", &[]);
    let after = browser.eval(state);
    assert_eq!((&after[1], &after[2]), (&before[1], &json!(2)));
    assert!(after[0].as_f64() > Some(0.0));
}

fn prints(browser: &Browser) {
    browser.emulate(A4, "dark");
    browser.preview_print();
    assert_eq!((browser.eval(FITS), browser.eval(BROKEN_NAMES)), (json!(true), json!([])));
    assert_eq!(browser.texts("figure > svg").len(), 4);
    assert_eq!(
        browser.eval(
            "document.querySelectorAll('table:not(:has(> thead)), details:not([open])').length"
        ),
        0
    );
    let size = browser.eval(&format!(
        "parseFloat(getComputedStyle(document.querySelector('{GROUPS}')).fontSize)"
    ));
    assert!(size.as_f64() >= Some(11.0), "{size}");
    browser.eval("document.querySelector('.details').scrollIntoView()");
    browser.screenshot("print");
}

#[test]
fn an_open_page_follows_kafka_and_the_daemon_as_they_go_away_and_come_back() {
    let cluster = Cluster::with_brokers(1).start_untouched();
    cluster.create_topic("orders", 1, 1);
    cluster.freeze(1);
    let config = "[sampling]\ninterval = '500ms'\ntimeout = '1s'\n[advice]\ninterval = '1s'";
    let (mut daemon, browser) = (Daemon::run(&cluster.bootstrap(), config), Browser::start());
    browser.visit(&daemon.url("/#topic=orders"));
    assert_eq!(browser.texts("h1"), ["Nothing is known until the cluster answers"]);
    assert!(browser.texts("main .banner")[0].contains("partwise check"));
    browser.screenshot("kafka-never-answered");
    cluster.thaw(1);
    browser.awaits("h1", &["Topic orders"]);

    let shows = |banners: &[&str]| {
        eventually(&format!("the banners {banners:?}"), || {
            browser.look_again();
            (browser.texts(".banner strong") == banners).then_some(())
        });
    };
    cluster.freeze(1);
    shows(&["Stale"]);
    assert_eq!(browser.texts("#topic-table .status"), ["Unknown"]);
    browser.screenshot("kafka-gone");
    cluster.thaw(1);
    shows(&[]);
    browser.screenshot("kafka-back");

    daemon.stop();
    eventually("the page to miss the daemon", || {
        browser.look_again();
        browser.texts("#trouble").pop().filter(|text| text.starts_with("partwise does not answer"))
    });
    assert_eq!(browser.texts("h1"), ["Topic orders"]);
    browser.screenshot("daemon-gone");
}
