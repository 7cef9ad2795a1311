//! The algorithms' published examples, and the properties that hold for every input.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::exact::exact_ceil_ratio;
use super::time::{align, combine};
use super::*;
use crate::model::units::BytesPerSecond;

const USUAL: Factors = Factors { load_factor: 0.8, failure_tolerance: 0.99 };
const NO_HEADROOM: Factors = Factors { load_factor: 1.0, failure_tolerance: 1.0 };

fn megabytes(count: f64) -> BytesPerSecond {
    BytesPerSecond(count * 1e6)
}

#[test]
fn each_step_gives_its_published_example() {
    assert_eq!([minimum(1000.0, 0.001, USUAL), minimum(1000.0, 0.1, USUAL)], [2, 127]);
    assert_eq!(from_minimums(2, 2, 1, USUAL).consumer_side.padded, 3);
    assert_eq!([align(3, 2), align(4, 15)], [4, 5]);
    let combined = [(4, 3), (6, 9), (100, 160), (77, 33), (120, 160)].map(|(a, b)| combine(a, b).0);
    assert_eq!(combined, [4, 9, 200, 99, 160]);
    assert_eq!(product(1000.0, 0.1), 100.0);
}

#[test]
fn a_prime_number_of_brokers_is_the_least_result() {
    assert_eq!(from_minimums(1, 1, 13, USUAL).partitions, 13);
}

#[test]
fn bandwidth_gives_its_published_examples() {
    let least = bandwidth_minimum(megabytes(60.0), Some(megabytes(15.0)), Some(megabytes(10.0)));
    assert_eq!(least, Some(6));
    assert_eq!(by_bandwidth(6, 10, 1.5, 5), 15);
    assert_eq!(bandwidth_minimum(megabytes(100.0), Some(megabytes(10.0)), None), Some(10));
    assert_eq!(by_bandwidth(10, 0, 1.0, 1), 10);
    assert_eq!(bandwidth_minimum(megabytes(100.0), None, None), None);
}

#[test]
fn what_floating_point_rounds_wrongly_comes_out_right() {
    assert_eq!(minimum(100.0, 0.07, NO_HEADROOM), 7);
    assert_eq!(minimum(100.000_000_000_000_01, 0.07, NO_HEADROOM), 8);
    assert_eq!(by_bandwidth(50, 0, 1.1, 1), 55);
    assert_eq!(product(792.0, 0.1), 79.2);
    assert_eq!(minimum(100.0, seconds(Duration::from_millis(1140)), NO_HEADROOM), 114);
}

/// Numbers as people type them, which is where quotients land on whole numbers.
fn typed() -> impl Strategy<Value = f64> {
    (1..2000_u32, -5..3_i32)
        .prop_map(|(digits, power)| format!("{digits}e{power}").parse().unwrap())
}

fn factors() -> impl Strategy<Value = Factors> {
    (10..=100_u32, 50..=100_u32).prop_map(|(load, up)| Factors {
        load_factor: f64::from(load) / 100.0,
        failure_tolerance: f64::from(up) / 100.0,
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_partitions_cover_both_minimums_and_both_worker_counts_divide_them(
        producers in 1..5000_u32, consumers in 1..5000_u32, brokers in 1..200_u32, factors in factors(),
    ) {
        let plan = from_minimums(producers, consumers, brokers, factors);
        prop_assert!(plan.partitions >= producers.max(consumers));
        prop_assert!(plan.producers >= producers && plan.consumers >= consumers);
        prop_assert_eq!((plan.partitions % plan.producers, plan.partitions % plan.consumers), (0, 0));
    }

    #[test]
    fn a_count_is_aligned_to_the_nearest_that_spreads_evenly(count in 1..500_u32, brokers in 1..200_u32) {
        let nearest = (count..).find(|n| n % brokers == 0 || brokers % n == 0);
        prop_assert_eq!(Some(align(count, brokers)), nearest);
    }

    #[test]
    fn the_minimum_agrees_with_whole_number_arithmetic(
        rate in 1..100_000_u64, millis in 1..2000_u64, load in 1..=10_u64, up in 90..=100_u64,
    ) {
        let factors = Factors { load_factor: load as f64 / 10.0, failure_tolerance: up as f64 / 100.0 };
        let found = minimum(rate as f64, millis as f64 / 1000.0, factors);
        prop_assert_eq!(u64::from(found), (rate * millis).div_ceil(load * up));
    }

    #[test]
    fn the_fast_path_never_differs_from_the_exact_one(a in typed(), b in typed(), c in typed()) {
        for above in [[a, b], [product(a, c), b]] {
            prop_assert_eq!(ceil_ratio(&above, &[c]), exact_ceil_ratio(&above, &[c]));
        }
    }

    #[test]
    fn bandwidth_covers_its_inputs_and_fills_every_broker_alike(
        least in 1..5000_u32, consumers in 0..5000_u32, growth in 1.0..4.0, brokers in 1..200_u32,
    ) {
        let partitions = by_bandwidth(least, consumers, growth, brokers);
        prop_assert!(f64::from(partitions) >= f64::from(least.max(consumers)) * growth);
        prop_assert_eq!(partitions % brokers, 0);
    }

    #[test]
    fn no_input_panics_or_gives_nothing(
        numbers in prop::array::uniform4(prop::num::f64::ANY),
        counts in prop::array::uniform3(prop_oneof![Just(0), Just(u32::MAX), 0..100_000_u32]),
    ) {
        let factors = Factors { load_factor: numbers[2], failure_tolerance: numbers[3] };
        prop_assert!(minimum(numbers[0], numbers[1], factors) >= 1);
        prop_assert!(from_minimums(counts[0], counts[1], counts[2], factors).partitions >= 1);
        prop_assert!(by_bandwidth(counts[0], counts[1], numbers[0], counts[2]) >= 1);
    }
}
