"""Judges every review of a fleet's recording against its truth. README.md has the rules."""

import json
import math
import subprocess
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from table import RETRY, FleetError

Json = dict[str, Any]

# Worst first.
STATUSES = [
    "under_partitioned",
    "needs_consumers",
    "skewed",
    "lagging",
    "unproven",
    "idle",
    "over_partitioned",
    "learning",
    "ok",
]
CALLS_TO_ACT = {"under_partitioned", "needs_consumers", "skewed"}
# Bounds may miss the truth by this share, for the time that the consumers did not count.
UNTIMED = 0.02
MOST_MISSED = 3
LEAST_TRUE_BOUNDS = 0.99

# A restarted group is judged so long after it is back.
AFTER_RESTART_SECONDS = 120
# How long it was away, where the truth does not say when it was back.
DOWNTIME_SECONDS = 40
# It counts as measured with an estimate within this share of the truth.
CLOSE_ESTIMATE = 0.2
# It also counts as measured with a true upper bound of at most so many times the truth.
CLOSE_UPPER_BOUND = 2


@dataclass(frozen=True)
class Verdict:
    """How partwise did on one group."""

    design: str
    status: str
    right: bool
    harmful: bool
    measured: bool
    bounds: int
    true_bounds: int


def readings(review: Json, group: str) -> list[tuple[str, Json]]:
    """What a review says of a group, on each topic that it reads."""
    return [
        (topic["topic"], reader)
        for topic in review["topics"]
        for reader in topic["groups"]
        if reader["group"] == group
    ]


def worst_status(review: Json, group: str) -> str:
    statuses = [str(reader["status"]) for _, reader in readings(review, group)]
    return min(statuses, key=STATUSES.index, default="missing")


def costs(reviews: list[Json], group: str, truth: Json) -> list[tuple[Json, Json]]:
    """Each processing time that these reviews give a group, with the truth of its topic."""
    return [
        (reader["processing_time"], truth["topics"][topic])
        for review in reviews
        for topic, reader in readings(review, group)
        if reader["processing_time"] and topic in truth["topics"]
    ]


def true_costs(topic: Json) -> tuple[float, float]:
    """A worker's and a member's. Either is a right answer."""
    return topic["seconds_per_message_at_capacity"], topic["member_seconds_per_message"]


def bounds_hold(cost: Json, topic: Json) -> bool:
    lower, upper = cost["lower"] or 0, cost["upper"] or math.inf
    return any(
        lower <= true * (1 + UNTIMED) and true * (1 - UNTIMED) <= upper
        for true in true_costs(topic)
    )


def is_close(cost: Json, topic: Json) -> bool:
    estimate, upper = cost["estimate"] or math.inf, cost["upper"] or math.inf
    return any(
        abs(estimate - true) <= CLOSE_ESTIMATE * true
        or true * (1 - UNTIMED) <= upper <= CLOSE_UPPER_BOUND * true
        for true in true_costs(topic)
    )


def judge(reviews: list[Json], group: str, truth: Json) -> Verdict:
    design = truth["design"] if truth["design"] in ("near", "over") else "healthy"
    right = set(truth["right_status"])
    statuses = [worst_status(review, group) for review in reviews]
    last = statuses[-1]
    never = (CALLS_TO_ACT if design == "healthy" else {"under_partitioned"}) - right
    never_at_the_end = {"missing", "needs_consumers"} - right
    held = [bounds_hold(cost, topic) for cost, topic in costs(reviews, group, truth)]
    last_costs = [reader["processing_time"] for _, reader in readings(reviews[-1], group)]
    return Verdict(
        design=design,
        status=last,
        right=last in right,
        harmful=last in never_at_the_end or not never.isdisjoint(statuses),
        measured=any(cost and cost["lower"] for cost in last_costs),
        bounds=len(held),
        true_bounds=sum(held),
    )


def report_statuses(reviews: list[Json], groups: dict[str, Json]) -> bool:
    """Prints a line for each group and the totals, and returns whether partwise passes."""
    verdicts = {name: judge(reviews, name, truth) for name, truth in groups.items()}
    for name, verdict in verdicts.items():
        word = "HARMFUL" if verdict.harmful else "right" if verdict.right else "missed"
        print(
            f"{name:22} load {groups[name]['load']:.2f}  {verdict.status:18} {word:8} "
            f"bounds false in {verdict.bounds - verdict.true_bounds} of {verdict.bounds}"
        )
    judged = verdicts.values()
    count = Counter(verdict.design for verdict in judged)
    right = Counter(verdict.design for verdict in judged if verdict.right)
    harmful = sum(verdict.harmful for verdict in judged)
    measured = sum(verdict.measured for verdict in judged)
    true_share = sum(v.true_bounds for v in judged) / max(sum(v.bounds for v in judged), 1)
    totals = ", ".join(f"{d} {right[d]} of {count[d]}" for d in ("near", "over", "healthy"))
    print(f"{totals}; harmful {harmful}; measured {measured}; bounds true {true_share:.1%}")
    missed = count - right
    return (
        missed["near"] + missed["over"] <= MOST_MISSED
        and not missed["healthy"]
        and not harmful
        and true_share >= LEAST_TRUE_BOUNDS
    )


def millis(seconds: float | None) -> str:
    return "unknown" if seconds is None else f"{seconds * 1000:.4g} ms"


def time_of(review: Json) -> float:
    return datetime.fromisoformat(review["time"]).timestamp()


def report_restarts(reviews: list[Json], groups: dict[str, Json], deploy: int | None) -> None:
    restarted = {name: truth for name, truth in groups.items() if truth.get("restarted")}
    if deploy is None or not restarted:
        return
    print(f"\nRestarted groups, {AFTER_RESTART_SECONDS} s after they are back:")
    measured = 0
    for name, truth in restarted.items():
        moment = (truth.get("back") or deploy + DOWNTIME_SECONDS) + AFTER_RESTART_SECONDS
        if time_of(reviews[-1]) < moment:
            print(f"{name:22} the recording ends too soon")
            continue
        current = [review for review in reviews if time_of(review) <= moment][-1:]
        found = costs(current, name, truth)
        close = len(found) == len(truth["topics"]) and all(is_close(*pair) for pair in found)
        measured += close
        figures = "; ".join(
            f"true {millis(true_costs(topic)[0])}, estimate {millis(cost['estimate'])}, "
            f"upper bound {millis(cost['upper'])}"
            for cost, topic in found
        )
        print(f"{name:22} {'measured' if close else 'missed':8} {figures or 'no cost'}")
    print(f"restarts measured {measured} of {len(restarted)}")


def report_bulk_sinks(reviews: list[Json], groups: dict[str, Json]) -> None:
    sinks = {name: truth for name, truth in groups.items() if truth["design"] == "headroom"}
    if not sinks:
        return
    print("\nBulk sinks, whose lower bound must stay below their cost at full polls:")
    overstated = 0
    for name, truth in sinks.items():
        (topic,) = truth["topics"].values()
        at_full_polls = topic["seconds_per_message_at_capacity"]
        lower = [cost["lower"] for cost, _ in costs(reviews, name, truth) if cost["lower"]]
        above = sum(bound > at_full_polls for bound in lower)
        overstated += above > 0
        print(
            f"{name:22} true {millis(at_full_polls)}, "
            f"highest lower bound {millis(max(lower, default=None))}, "
            f"above it in {above} of {len(reviews)} reviews"
        )
    print(f"bulk sinks overstated {overstated} of {len(sinks)}")


def score(partwise: Path, trace: Path, truth_file: Path, arguments: list[str]) -> bool:
    """`arguments` are further ones for `partwise replay`. Returns whether partwise passes."""
    try:
        truth = json.loads(truth_file.read_bytes())
        # The groups that Spring adds for retries have no row in the table.
        groups = {name: g for name, g in truth["groups"].items() if not name.endswith(RETRY)}
    except (ValueError, KeyError, TypeError) as error:
        raise FleetError(f"{truth_file} is not a run's truth.json: {error!r}") from None
    replay = [str(partwise), "replay", str(trace), "--timeline", *arguments]
    reviews = [json.loads(line) for line in subprocess.check_output(replay).splitlines()]
    if not reviews:
        raise FleetError(f"{trace} gives no review")
    passes = report_statuses(reviews, groups)
    report_restarts(reviews, groups, truth.get("deploy"))
    report_bulk_sinks(reviews, groups)
    return passes
