//! Tables of the recordings with probes.

use std::collections::BTreeMap;
use std::path::Path;

use partwise_sim::score::probed::{MATRIX, NEAR_LIMIT, Outcome, outcomes};
use partwise_sim::timeline::{in_milliseconds, milliseconds};

/// Prints the recordings of `folder` or else the committed ones, and the timeline of the one named.
pub fn print(folder: Option<&Path>, name: Option<&str>) {
    if folder.is_none() {
        print_runs(&outcomes(NEAR_LIMIT));
    }
    let outcomes = outcomes(folder.unwrap_or(Path::new(MATRIX)));
    print_runs(&outcomes);
    print_summary(&outcomes);
    for outcome in outcomes.iter().filter(|outcome| Some(&*outcome.recording.name) == name) {
        println!("\n{}", outcome.timeline);
    }
}

fn print_runs(outcomes: &[Outcome]) {
    println!(
        "| Scenario | Busy | Probed, s | Truth, ms | Basis, lower / estimate / upper | Contains it | Status | Since, s |"
    );
    println!("|---|--:|--:|--:|---|---|---|--:|");
    for outcome in outcomes {
        let (name, busy) = (&outcome.recording.name, outcome.recording.utilization() * 100.0);
        let (truth, time) = (milliseconds(Some(outcome.truth())), in_milliseconds(outcome.time));
        let contained = if outcome.contained() { "yes" } else { "NO" };
        let since = outcome.alarmed_at.map_or(String::new(), |at| format!("{at:.0}"));
        let (probed, status) = (outcome.probed, outcome.status);
        println!(
            "| {name} | {busy:.0}% | {probed:.0} | {truth} | {time} | {contained} | {status} | {since} |"
        );
    }
    println!();
}

fn print_summary(outcomes: &[Outcome]) {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    outcomes.iter().for_each(|outcome| rows.entry(outcome.percent()).or_default().push(outcome));
    println!(
        "| Busy | Runs | Bounds contain the truth | With an estimate | Worst error | Ever `under_partitioned` |"
    );
    println!("|--:|--:|--:|--:|--:|--:|");
    for (percent, runs) in rows {
        let contained = runs.iter().filter(|run| run.contained()).count();
        let errors: Vec<_> = runs.iter().filter_map(|run| run.error()).collect();
        let worst = errors.iter().max_by(|a, b| a.abs().total_cmp(&b.abs()));
        let worst = worst.map_or("-".into(), |error| format!("{:+.1}%", error * 100.0));
        let alarmed = runs.iter().filter(|run| run.alarmed_at.is_some()).count();
        println!(
            "| {percent}% | {} | {contained} | {} | {worst} | {alarmed} |",
            runs.len(),
            errors.len()
        );
    }
}
