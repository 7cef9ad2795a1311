//! Reads a consumer's trend: its rate, whether its lag grows, and when it will have caught up.

use super::context::FactsContext;
use super::view::SubscriptionView;
use crate::cost::params::COMMIT_TIMER;
use crate::history::subscription::Subscription;
use crate::history::topic::{PRESENT, TopicHistory};
use crate::history::trend::{LagBucket, Trough, WINDOWS};
use crate::model::time::Seconds;

/// A rate needs a few commits, or it would mostly show where the last one fell.
const COMMITS_FOR_A_RATE: u32 = 4;
/// A third of a span must have been watched for this share of its length.
const WATCHED_SHARE: f64 = 0.6;
/// Growth and drain below this share of the throughput are noise.
const SIGNIFICANT: f64 = 0.02;
/// Growth by fewer messages than this is noise too.
const FEW_MESSAGES: f64 = 10.0;
/// Seconds of age gained each second. At this pace, a quarter more messages arrive than are done.
const STEEP_AGEING: f64 = 0.2;
/// In multiples of `advice.peak_window`. A commit that leaves messages of this age is more than just late.
const FAR_BEHIND: f64 = 0.5;
/// With rare commits, keep reporting growth for this many times the span in which it was seen: an
/// overloaded client's commits come ever further apart.
const RARE_GROWTH_STANDS: f64 = 4.0;
/// A lag of this many times its mean of the last window is high.
const HIGH: f64 = 1.15;
/// Steady growth has come about halfway by the middle of a span. A single step has not, or is all there.
const EVEN_GROWTH: std::ops::Range<f64> = 0.35..0.8;
/// The default commit timer, and a little: ages seen in samples vary by this much.
pub const AGE_NOISE: Seconds = COMMIT_TIMER + 1.0;
/// With a window of a few seconds, `AGE_NOISE` would hide all growth: it is capped at this share of the span.
const SHORT_WINDOW_SHARE: f64 = 0.1;

/// The consumer's latest progress.
pub fn latest(subscription: &Subscription, context: &FactsContext) -> Option<LagBucket> {
    let recent = subscription.trend.latest(PRESENT * context.window, 0)?;
    let stopped = recent.commits == 0 && f64::from(recent.seconds) > 2.0 * subscription.usual_pause;
    if stopped {
        Some(recent)
    } else {
        subscription.trend.latest(PRESENT * context.window, COMMITS_FOR_A_RATE)
    }
}

/// Little's Law around the whole group.
pub fn residence(subscription: &Subscription, context: &FactsContext) -> Option<Seconds> {
    let window = subscription.trend.latest(context.window, 1).filter(|window| window.done > 0.0)?;
    Some(window.mean_lag() / window.rate())
}

/// At the present rates. `None` if the lag is not shrinking.
pub fn catch_up(lag: u64, progress: LagBucket, topic: &TopicHistory) -> Option<Seconds> {
    let arriving = topic.meter.last(progress.seconds.into()).rate()?;
    // One commit more or fewer within the span is no drain.
    let noise = SIGNIFICANT.max(1.0 / f64::from(progress.commits.max(2)) / 2.0);
    let gain = progress.rate() - arriving;
    (gain > noise * progress.rate()).then(|| lag as f64 / gain)
}

/// Seconds that the oldest message ages each second: over the last window, or over more
/// where samples are too few for that.
pub fn ageing(subscription: &Subscription, context: &FactsContext) -> Option<f64> {
    [context.window, WINDOWS * context.window].into_iter().find_map(|span| {
        let [first, _, last] = thirds(subscription, span, context)?;
        // The troughs of a falling series lie at the thirds' ends, of a rising one at their starts.
        Some((f64::from(last.least_age - first.least_age) / (span * 2.0 / 3.0)).min(1.0))
    })
}

/// Whether the lag stands well above its mean of the last window, as one that grows from little does.
pub fn is_high(subscription: &Subscription, lag: u64, context: &FactsContext) -> bool {
    subscription
        .trend
        .latest(context.window, 0)
        .is_some_and(|window| lag as f64 > HIGH * window.mean_lag())
}

/// Whether lag has grown throughout a window, in messages and in age, while commits went on.
/// `idle_lag` waits on partitions that nobody works on, and does not count.
pub fn grows(view: &SubscriptionView, lag: u64, idle_lag: u64) -> bool {
    let window = view.context.window;
    grows_between_rare_commits(view)
        || grew_throughout(window, view, lag, idle_lag)
        || grew_throughout(WINDOWS * window, view, lag, idle_lag)
}

/// Lag is a sawtooth, so this compares its troughs in the three thirds of the span.
fn grew_throughout(span: Seconds, view: &SubscriptionView, lag: u64, idle_lag: u64) -> bool {
    let SubscriptionView { group, subscription, context, .. } = *view;
    let Some(parts @ [first, middle, last]) = thirds(subscription, span, context) else {
        return false;
    };
    let was_running =
        parts.iter().all(|part| part.commits > 0) && context.now - group.absent > span;
    let growth = f64::from(last.least_lag - first.least_lag);
    let between_troughs = span * 2.0 / 3.0;

    // A trough is seen only at a sample, which shifts it within its third.
    let slack = context.interval / between_troughs / 2.0;
    let by_the_middle = f64::from(middle.least_lag - first.least_lag) / growth;
    let grew_evenly = (EVEN_GROWTH.start - slack..EVEN_GROWTH.end + slack).contains(&by_the_middle);
    let left_its_old_level = f64::from(last.least_lag) > first.mean_lag() + growth / 4.0;
    let still_grows = lag as f64 > f64::from(last.least_lag) + growth / 4.0;

    let grew_in_messages = growth - idle_lag as f64 > lag_noise(subscription, first, middle);
    let age_noise =
        (SIGNIFICANT * between_troughs).max(AGE_NOISE.min(SHORT_WINDOW_SHARE * between_troughs));
    let grew_in_age = f64::from(last.least_age - first.least_age) > age_noise;

    was_running
        && grew_evenly
        && left_its_old_level
        && still_grows
        && grew_in_messages
        && grew_in_age
}

/// The messages by which a steady lag may differ before and after these two parts of a span.
fn lag_noise(subscription: &Subscription, first: LagBucket, second: LagBucket) -> f64 {
    let done = f64::from(first.done + second.done);
    let commits = f64::from(first.commits + second.commits).max(1.0);
    // A sink's lag rises and falls by a file on each partition.
    let one_commit = subscription.usual_step.min(done / commits);
    let by_chance = 2.0 * done.sqrt();
    (SIGNIFICANT * done).max(by_chance).max(FEW_MESSAGES).max(one_commit)
}

/// It takes two rises between commits, as one may be a hang. One steep rise is enough for members that
/// were already far behind, since their next commit may be an hour away.
fn grows_between_rare_commits(view: &SubscriptionView) -> bool {
    let SubscriptionView { group, subscription, context, .. } = *view;
    let rises = |earlier: &Trough, later: &Trough, ageing: f64| {
        let noise = (ageing * (later.at - earlier.at)).max(AGE_NOISE) + context.interval;
        group.absent < earlier.at && later.lag > earlier.lag && later.age - earlier.age > noise
    };
    let was_far_behind = |trough: &Trough| trough.age > FAR_BEHIND * context.window;
    let (first, last) = match &subscription.trend.troughs[..] {
        [.., first, middle, last]
            if rises(first, middle, SIGNIFICANT) && rises(middle, last, SIGNIFICANT) =>
        {
            (first, last)
        }
        [.., first, last]
            if group.subscribes && was_far_behind(first) && rises(first, last, STEEP_AGEING) =>
        {
            (first, last)
        }
        _ => return false,
    };
    commits_rarely(subscription, context)
        && context.now - last.at < RARE_GROWTH_STANDS * (last.at - first.at)
}

/// Members that each commit rarely may still do so one after the other, in many samples.
fn commits_rarely(subscription: &Subscription, context: &FactsContext) -> bool {
    let waits = &subscription.waits;
    let long =
        waits.iter().filter(|wait| f64::from(wait.before.max(wait.seconds)) >= context.window);
    let window = subscription.trend.latest(context.window, 0);
    window.is_some_and(|window| window.commits < COMMITS_FOR_A_RATE)
        || 2 * long.count() > waits.len()
}

fn thirds(
    subscription: &Subscription,
    span: Seconds,
    context: &FactsContext,
) -> Option<[LagBucket; 3]> {
    let third = |index: f64| {
        let from = context.now - span + index * span / 3.0;
        let part = subscription.trend.between(from, from + span / 3.0 + f64::from(index == 2.0))?;
        (f64::from(part.seconds) >= WATCHED_SHARE * span / 3.0).then_some(part)
    };
    Some([third(0.0)?, third(1.0)?, third(2.0)?])
}
