//! Arithmetic in which an `f64` stands for its shortest decimal, so that 100 × 0.07 is 7.

use std::time::Duration;

use num_bigint::BigUint;
use num_integer::Integer;

/// With at most [`FAST_TERMS`] numbers in this range, no product overflows or loses precision
/// near zero, so each conversion and each operation is off by at most 2⁻⁵³ of its result.
const FAST_RANGE: std::ops::RangeInclusive<f64> = 1e-30..=1e30;
const FAST_TERMS: usize = 8;
/// Hundreds of times what those sixteen errors add up to. A quotient this far from every whole
/// number, relative to its size, has the same ceiling as the exact one.
const FAST_MARGIN: f64 = 1e-12;

/// The ceiling of the product of `above`, divided by the product of `below`.
///
/// Nothing above (zero, negative, not a number) gives 0. Otherwise, nothing below or infinity
/// above gives `u32::MAX`.
pub fn ceil_ratio(above: &[f64], below: &[f64]) -> u32 {
    let nothing = |x: &f64| x.is_nan() || *x <= 0.0;
    if above.iter().any(nothing) || below.contains(&f64::INFINITY) {
        return 0;
    }
    if below.iter().any(nothing) || above.contains(&f64::INFINITY) {
        return u32::MAX;
    }
    fast_ceil_ratio(above, below).unwrap_or_else(|| exact_ceil_ratio(above, below))
}

fn fast_ceil_ratio(above: &[f64], below: &[f64]) -> Option<u32> {
    let tame = above.len() + below.len() <= FAST_TERMS
        && above.iter().chain(below).all(|x| FAST_RANGE.contains(x));
    let quotient = above.iter().product::<f64>() / below.iter().product::<f64>();
    let clear = (quotient - quotient.round()).abs() > quotient * FAST_MARGIN;
    (tame && clear).then(|| quotient.ceil() as u32)
}

pub(super) fn exact_ceil_ratio(above: &[f64], below: &[f64]) -> u32 {
    let (mut numerator, up) = decimal_product(above);
    let (mut denominator, down) = decimal_product(below);
    let scale = BigUint::from(10_u32).pow(up.abs_diff(down));
    if up > down {
        numerator *= scale;
    } else {
        denominator *= scale;
    }
    u32::try_from(Integer::div_ceil(&numerator, &denominator)).unwrap_or(u32::MAX)
}

/// The `f64` nearest to the exact product: 792 × 0.1 is 79.2, not 79.20000000000002.
pub fn product(a: f64, b: f64) -> f64 {
    if !(a.is_finite() && b.is_finite() && a > 0.0 && b > 0.0) {
        return a * b;
    }
    let (digits, exponent) = decimal_product(&[a, b]);
    format!("{digits}e{exponent}").parse().unwrap_or(a * b)
}

/// A duration as the seconds that were typed. `as_secs_f64` rounds twice, and makes 1.14 s into
/// 1.1400000000000001.
pub fn seconds(duration: Duration) -> f64 {
    duration.as_nanos() as f64 / 1e9
}

/// The product of positive, finite numbers, as digits and a power of ten.
fn decimal_product(numbers: &[f64]) -> (BigUint, i32) {
    numbers.iter().fold((BigUint::from(1_u32), 0), |(digits, exponent), number| {
        let (more_digits, more_exponent) = decimal(*number);
        (digits * more_digits, exponent + more_exponent)
    })
}

fn decimal(number: f64) -> (u64, i32) {
    // Rust prints the fewest digits that read back as the same number: at most 17.
    let text = format!("{number:e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let digits = mantissa.bytes().filter(u8::is_ascii_digit);
    let (value, count) = digits
        .fold((0, 0), |(value, count), digit| (value * 10 + u64::from(digit - b'0'), count + 1));
    (value, exponent.parse().unwrap_or(0) - (count - 1))
}
