//! Five simulated weeks of habits and incidents, through the shipped rules. `bench/five-weeks` runs more seeds.

use partwise_sim::weeks::score::score;

use crate::support::tier;

#[test]
fn no_habit_pages_once_seen_twice_and_incidents_page_in_time_and_until_they_end() {
    tier::needs("promtool");
    let score = score(1).unwrap();
    assert!(score.incidents >= 30, "{}", score.incidents);
    assert_eq!(score.misses, []);
}
