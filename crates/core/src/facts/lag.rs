//! Reads a consumer's trend: its rate, whether its lag grows, and when it will have caught up.

use super::context::FactsContext;
use crate::cost::params::COMMIT_TIMER;
use crate::history::group::GroupHistory;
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
/// So is growth by a few messages.
const FEW_MESSAGES: f64 = 10.0;
/// Seconds a second. A backlog that ages so fast gets a quarter more messages than are done.
const STEEP: f64 = 0.2;
/// Windows. A commit that leaves messages of this age undone is no ordinary late one.
const FAR_BEHIND: f64 = 0.5;
/// A factor. A client that commits whole fetches takes longer for each by its overload, so growth
/// between rare commits stands for this many times as long as it was seen.
const NEXT_COMMIT: f64 = 4.0;
const HIGH: f64 = 1.15;
/// Growth throughout a span has come about halfway in the middle of it.
const EVEN_GROWTH: std::ops::Range<f64> = 0.35..0.8;
/// The default commit timer, and a little: ages seen in samples vary by this much.
pub const AGE_NOISE: Seconds = COMMIT_TIMER + 1.0;
/// In windows of a few seconds, this share of the time passed stands in for the commit timer.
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
    let doubt = SIGNIFICANT.max(1.0 / f64::from(progress.commits.max(2)) / 2.0);
    let gain = progress.rate() - arriving;
    (gain > doubt * progress.rate()).then(|| lag as f64 / gain)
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
/// `idle_lag` waits on partitions that nobody works on, and does not count; nor does any span in
/// which the members were absent.
pub fn grows(
    subscription: &Subscription,
    group: &GroupHistory,
    lag: u64,
    idle_lag: u64,
    context: &FactsContext,
) -> bool {
    grows_between_rare_commits(subscription, group, context)
        || [1.0, WINDOWS].into_iter().any(|windows| {
            let span = windows * context.window;
            let Some(parts @ [first, middle, last]) = thirds(subscription, span, context) else {
                return false;
            };
            let growth = f64::from(last.least_lag - first.least_lag);
            let (done, passed) = (f64::from(first.done + middle.done), span * 2.0 / 3.0);
            // A sink's lag rises and falls by a file on each partition.
            let sawtooth = subscription
                .usual_step
                .min(done / f64::from(first.commits + middle.commits).max(1.0));
            let noise = (SIGNIFICANT * done).max(2.0 * done.sqrt()).max(FEW_MESSAGES).max(sawtooth);
            let age_noise = (SIGNIFICANT * passed).max(AGE_NOISE.min(SHORT_WINDOW_SHARE * passed));
            // A trough is seen only at a sample, which shifts it within its third.
            let (halfway, slack) = (
                f64::from(middle.least_lag - first.least_lag) / growth,
                context.interval / passed / 2.0,
            );
            parts.iter().all(|part| part.commits > 0)
                && context.now - group.absent > span
                && (EVEN_GROWTH.start - slack..EVEN_GROWTH.end + slack).contains(&halfway)
                && f64::from(last.least_lag) > first.mean_lag() + growth / 4.0
                && lag as f64 > f64::from(last.least_lag) + growth / 4.0
                && growth - idle_lag as f64 > noise
                && f64::from(last.least_age - first.least_age) > age_noise
        })
}

/// It takes two rises between commits, as one may be a hang. One steep rise is enough for members that
/// were already far behind, since their next commit may be an hour away.
fn grows_between_rare_commits(
    subscription: &Subscription,
    group: &GroupHistory,
    context: &FactsContext,
) -> bool {
    let rises = |[earlier, later]: [&Trough; 2], share: f64| {
        let noise = (share * (later.at - earlier.at)).max(AGE_NOISE) + context.interval;
        group.absent < earlier.at && later.lag > earlier.lag && later.age - earlier.age > noise
    };
    let mut troughs = subscription.trend.troughs.iter().rev();
    let (Some(last), Some(before)) = (troughs.next(), troughs.next()) else { return false };
    let twice = (troughs.next())
        .filter(|first| rises([first, before], SIGNIFICANT) && rises([before, last], SIGNIFICANT));
    let steeply = group.subscribes
        && before.age > FAR_BEHIND * context.window
        && rises([before, last], STEEP);
    let Some(first) = twice.or(steeply.then_some(before)) else { return false };
    commits_rarely(subscription, context)
        && context.now - last.at < NEXT_COMMIT * (last.at - first.at)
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
