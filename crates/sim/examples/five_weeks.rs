//! The program behind `bench/five-weeks`.

use anyhow::{Result, ensure};
use clap::Parser;
use partwise_sim::weeks::score::{Miss, Score, score};

/// The share of incidents that may page late.
const LATE: f64 = 0.01;

/// Puts five simulated weeks of habits and incidents through the shipped rules, and prints each miss.
#[derive(Parser)]
#[command(bin_name = "bench/five-weeks")]
struct Options {
    #[arg(default_value_t = 20)]
    count: u64,
    #[arg(default_value_t = 1)]
    first_seed: u64,
}

fn main() -> Result<()> {
    let (Options { count, first_seed }, mut all) = (Options::parse(), Score::default());
    for seed in (first_seed..).take(count as usize) {
        let score = score(seed)?;
        score.misses.iter().for_each(|(miss, place)| println!("{miss:?}: {place}"));
        println!("Seed {seed} had {} incidents.", score.incidents);
        all.incidents += score.incidents;
        all.misses.extend(score.misses);
    }
    let [needless, late, lapsed] =
        [Miss::Needless, Miss::Late, Miss::Lapsed].map(|it| all.count(it));
    println!("Spans with a needless page: {needless}");
    println!(
        "Of {} incidents, {late} paged late, and {lapsed} did not page to their end.",
        all.incidents
    );
    ensure!(needless == 0 && late as f64 <= LATE * all.incidents as f64, "the weeks fall short");
    Ok(())
}
