//! Evens out preferred leaders and their traffic by reordering replicas, which copies no data.

use super::{Board, Holding, Step};

/// Leaders are exchanged for their traffic only while a broker is this far above an even share.
const UNEVEN_TRAFFIC: f64 = 1.1;
/// A few partitions carry most of any cluster's traffic, so a few exchanges a broker are enough.
const EXCHANGES_PER_BROKER: usize = 20;

struct Leaders;

impl Holding for Leaders {
    fn holders(replicas: &[usize]) -> &[usize] {
        replicas.get(..1).unwrap_or_default()
    }

    fn allows(board: &Board, step: Step) -> bool {
        step.to != step.from && board.replicas[step.partition].contains(&step.to)
    }

    fn apply(board: &mut Board, step: Step) {
        let replicas = &mut board.replicas[step.partition];
        if let Some(at) = replicas.iter().position(|broker| *broker == step.to) {
            replicas[..=at].rotate_right(1);
        }
    }
}

pub(super) fn even_out(board: &mut Board) {
    // Each topic is spread first. The quietest then make up the totals, as they matter least.
    let mut topics = board.topics.clone();
    // Leaders that are already within one of even stay, so that a plan once applied is the last.
    let totals = &Leaders::totals(board)[..board.targets];
    if totals.iter().max().zip(totals.iter().min()).is_some_and(|(most, least)| most - least > 1) {
        Leaders::sweep(board, &topics, 2, |totals, step| totals[step.from] > totals[step.to]);
    }
    topics.reverse();
    Leaders::level(board, &topics);
    for _ in 0..EXCHANGES_PER_BROKER * board.targets {
        let Some(steps) = exchange(board) else { break };
        steps.into_iter().for_each(|step| Leaders::apply(board, step));
    }
}

/// The best trade of a busy partition of the busiest broker for a quiet one of another.
fn exchange(board: &Board) -> Option<[Step; 2]> {
    let led = || board.replicas.iter().enumerate().filter_map(|(p, all)| Some((p, *all.first()?)));
    let mut loads = vec![0.0; board.targets];
    led().for_each(|(partition, leader)| loads[leader] += board.traffic[partition]);
    let mean = loads.iter().sum::<f64>() / loads.len() as f64;
    let busiest = (0..loads.len()).max_by(|a, b| loads[*a].total_cmp(&loads[*b]));
    let busiest = busiest.filter(|broker| loads[*broker] > mean * UNEVEN_TRAFFIC)?;

    let mut quietest: Vec<Option<usize>> = vec![None; board.targets];
    for (partition, leader) in led().filter(|(p, _)| board.replicas[*p][1..].contains(&busiest)) {
        if quietest[leader].is_none_or(|other| board.traffic[partition] < board.traffic[other]) {
            quietest[leader] = Some(partition);
        }
    }
    let offers = led().filter(|(_, leader)| *leader == busiest).flat_map(|(partition, from)| {
        board.replicas[partition][1..].iter().map(move |&to| Step { partition, from, to })
    });
    let trades = offers.filter_map(|give| {
        let take = Step { partition: quietest[give.to]?, from: give.to, to: give.from };
        let shifted = board.traffic[give.partition] - board.traffic[take.partition];
        let relief = shifted.min(loads[busiest] - loads[give.to] - shifted);
        // A trade that changes next to nothing is not worth an election.
        (relief > mean * (UNEVEN_TRAFFIC - 1.0) / 10.0).then_some((relief, [give, take]))
    });
    trades.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, steps)| steps)
}
