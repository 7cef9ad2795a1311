//! Takes out end offsets that went up or down and then came back.
//!
//! An end offset never falls, unless its log was cut or replaced. A live sampler has to decide on a
//! reading before it sees the next ones. An import has them all, so it can also refute a leap that lasted.

use super::series::Point;

/// Makes the points of each excursion unknown. A fall that nothing explains is left to the history.
pub fn blank(points: &mut [Point]) {
    let mut known: Vec<&mut Point> = points.iter_mut().filter(|it| it.whole().is_some()).collect();
    if known.is_sorted_by_key(|point| point.value) {
        return;
    }
    let jumps = jumps(&known);
    // The places of the points so far that are believed. Their values never fall.
    let mut kept: Vec<usize> = Vec::new();
    let mut next = 0;
    while next < known.len() {
        if kept.last().is_none_or(|last| known[*last].value <= known[next].value) {
            kept.push(next);
            next += 1;
            continue;
        }
        match explain(&known, &jumps, &kept, next) {
            Some(Excursion::Leap(length)) => {
                kept.drain(kept.len() - length..).for_each(|place| known[place].value = f64::NAN);
            }
            Some(Excursion::Dip(length)) => {
                known[next..][..length].iter_mut().for_each(|point| point.value = f64::NAN);
                next += length;
            }
            None => kept.clear(),
        }
    }
}

/// With its length in points.
enum Excursion {
    /// The points before a fall were too high.
    Leap(usize),
    /// The points from the fall on are too low.
    Dip(usize),
}

/// The shorter of the two explanations for the fall at that place. One that has a jump to match the
/// fall goes first: after a small dip the offsets pass their old height well before they jump back.
fn explain(known: &[&mut Point], jumps: &[f64], kept: &[usize], fall: usize) -> Option<Excursion> {
    let (top, bottom) = (known[*kept.last()?].value, known[fall].value);
    let matches = |place: usize| jumps[place] >= (top - bottom).max(-jumps[fall]) / 2.0;
    let shortest = |is_jump: &dyn Fn(usize) -> bool| {
        // A leap starts from a point that is no higher than the one after the fall.
        let begins_leap = |pair: &[usize]| known[pair[0]].value <= bottom && is_jump(pair[1]);
        let leap = kept.windows(2).rev().position(begins_leap).map(|steps| steps + 1);
        let dip = (fall..known.len()).position(|place| known[place].value >= top && is_jump(place));
        match (leap, dip) {
            (Some(leap), Some(dip)) if dip <= leap => Some(Excursion::Dip(dip)),
            (Some(leap), _) => Some(Excursion::Leap(leap)),
            (None, dip) => dip.map(Excursion::Dip),
        }
    };
    shortest(&matches).or_else(|| shortest(&|_| true))
}

/// For each point, the messages that the step to it brought beyond the pace of the steps beside it.
fn jumps(known: &[&mut Point]) -> Vec<f64> {
    let step = |place: usize| {
        let (from, to) = (known.get(place.checked_sub(1)?)?, known.get(place)?);
        Some((to.value - from.value, to.time - from.time))
    };
    let jump = |place: usize| {
        let (messages, seconds) = step(place)?;
        let beside = [step(place - 1), step(place + 1)].into_iter().flatten();
        let pace = beside.map(|(messages, seconds)| messages / seconds).reduce(f64::min)?;
        Some(messages - pace.max(0.0) * seconds)
    };
    (0..known.len()).map(|place| jump(place).unwrap_or(0.0)).collect()
}

#[cfg(test)]
mod tests {
    use partwise_core::model::time::Time;

    use super::*;

    fn believed(offsets: &str) -> String {
        let point = |(text, time): (&str, u8)| Point {
            time: Time(time.into()),
            value: text.parse().unwrap(),
        };
        let mut points: Vec<Point> = offsets.split(' ').zip(0..).map(point).collect();
        blank(&mut points);
        let shown: Vec<_> =
            points.iter().map(|it| it.value.to_string().replace("NaN", "_")).collect();
        shown.join(" ")
    }

    #[test]
    fn a_dip_or_a_leap_that_comes_back_is_unknown_however_long_it_was() {
        assert_eq!(believed("10 11 0 0 0 0 0 17 18"), "10 11 _ _ _ _ _ 17 18");
        assert_eq!(believed("10 11 900 901 902 15 16 17"), "10 11 _ _ _ 15 16 17");
        assert_eq!(believed("10 11 900 901 902 15"), "10 11 _ _ _ 15");
        assert_eq!(believed("10 -1 0 NaN 14"), "10 -1 _ _ 14");
    }

    #[test]
    fn a_small_excursion_lasts_until_the_jump_that_matches_its_fall() {
        assert_eq!(believed("10 20 30 10 20 30 40 50 90 100"), "10 20 30 _ _ _ _ _ 90 100");
        assert_eq!(believed("10 20 60 70 80 90 70 80 90 100"), "10 20 _ _ _ _ 70 80 90 100");
    }

    #[test]
    fn a_log_that_began_again_and_a_burst_stay_as_they_are() {
        for offsets in ["10 11 12 0 1 2 3 4", "10 11 900 901 902"] {
            assert_eq!(believed(offsets), offsets);
        }
    }
}
