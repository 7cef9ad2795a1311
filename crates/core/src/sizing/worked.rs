//! The first step of sizing by processing time, written out so that a calculator gives the same count.

use super::{Factors, minimum, product};
use crate::model::units::number;

/// Enough for any `f64`.
const MOST_DIGITS: usize = 17;

/// `170 a second × 20 ms = 3.4 busy, / 0.8 (load factor) / 0.99 (failure tolerance) = 4.29, so 5`.
///
/// Figures have three digits, or as many more as it takes for rounding not to change the count.
pub fn worked(rate: f64, seconds: f64, factors: Factors) -> String {
    let count = minimum(rate, seconds, factors);
    let at = |digits| {
        let (rate, seconds) = (rounded(rate, digits), rounded(seconds, digits));
        (rate, seconds, rounded(product(rate, seconds), digits))
    };
    let holds = |(rate, seconds, busy): &(f64, f64, f64)| {
        minimum(*rate, *seconds, factors) == count && minimum(*busy, 1.0, factors) == count
    };
    let Some((rate, seconds, busy)) = (3..=MOST_DIGITS).map(at).find(holds) else {
        return format!("{rate} a second × {seconds} s take {count}");
    };
    let time = match seconds {
        ..1.0 => format!("{} ms", product(seconds, 1000.0)),
        _ => format!("{} s", whole(seconds)),
    };
    format!("{} a second × {time} = {}", whole(rate), worked_load(busy, factors))
}

/// The same for workers that are busy all the time: `3.4 busy, / 0.8 (load factor) / …, so 5`.
pub fn worked_load(busy: f64, factors: Factors) -> String {
    let Factors { load_factor, failure_tolerance } = factors;
    let count = minimum(busy, 1.0, factors);
    let shortest = |value: f64, holds: &dyn Fn(f64) -> bool| {
        let mut candidates = (3..=MOST_DIGITS).map(|digits| rounded(value, digits));
        candidates.find(|value| holds(*value)).unwrap_or(value)
    };
    let busy = shortest(busy, &|busy| minimum(busy, 1.0, factors) == count);
    let exact = busy / load_factor / failure_tolerance;
    let quotient = shortest(exact, &|quotient| {
        // 12.95 must not pass for a whole 13.
        let looks_right = quotient.fract() != 0.0 || (quotient - exact).abs() < 1e-9;
        looks_right && quotient.ceil().max(1.0) as u32 == count
    });
    format!(
        "{} busy, / {load_factor} (load factor) / {failure_tolerance} (failure tolerance) = {}, so {}",
        whole(busy),
        whole(quotient),
        whole(count.into())
    )
}

/// To so many significant digits, but never into the whole part.
fn rounded(value: f64, digits: usize) -> f64 {
    if value >= 10_f64.powi(digits as i32) {
        return value.round();
    }
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// Every digit, with thousands marked where there is no fraction.
fn whole(value: f64) -> String {
    if value.fract() == 0.0 { number(value) } else { value.to_string() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const FACTORS: Factors = Factors { load_factor: 0.8, failure_tolerance: 0.99 };

    #[test]
    fn the_factors_have_names_and_a_close_call_gets_more_digits() {
        assert_eq!(
            worked(170.0, 0.02, FACTORS),
            "170 a second × 20 ms = 3.4 busy, / 0.8 (load factor) / 0.99 (failure tolerance) = 4.29, so 5"
        );
        assert!(worked_load(10.26, FACTORS).ends_with("= 12.95, so 13"));
        let close = worked(202.14, 0.019_62, FACTORS);
        assert!(
            close.starts_with("202.1 a second × 19.62 ms") && close.ends_with("so 6"),
            "{close}"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_calculator_agrees_with_every_step(workers in 1_u32..500, off in -1e-3..1e-3, seconds in 1e-4..0.9) {
            let rate = f64::from(workers) * 0.792 / seconds * (1.0 + off);
            let text = worked(rate, seconds, FACTORS).replace(',', "");
            let figures: Vec<f64> = text.split(' ').filter_map(|word| word.parse().ok()).collect();
            let &[typed_rate, millis, busy, load, up, quotient, count] = &figures[..] else {
                panic!("{text}");
            };
            prop_assert_eq!(count, f64::from(minimum(rate, seconds, FACTORS)));
            for result in [typed_rate * millis / 1e3 / load / up, busy / load / up, quotient] {
                prop_assert_eq!((result - 1e-11).ceil(), count, "{}", text);
            }
        }
    }
}
