"""Judges the advice in a recording by what came of following it."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import table
from .table import Group
from .truth import Span, Truth, lines

# The share of the time after the operators' work that is judged, at its end. As many seconds from
# just before their work are set against it.
JUDGED = 7 / 9
# Partitions that did not cure a group have still helped if they gained it this factor.
HELPED = 1.1
# The handlers' times leave out the client's own work.
TOLERANCE = 1.03
MOST_UNCURED = 2
HEADER = "group|needs|status|partitions|members|steps|outcome|done/s|lag/s|load|ms|bounds|held"


@dataclass(frozen=True)
class Result:
    """One group, before the operator acted and at the end."""

    group: Group
    old: Span
    new: Span
    # What the last review said of it.
    said: Any

    @property
    def is_named(self) -> bool:
        """Whether a cause that lies outside Kafka was called by its name."""
        if self.group.needs == "shared":
            return "downstream_limit" in self.said["findings"]
        return self.group.needs == "keys" and "fix_skew" in self.said["actions"]

    @property
    def outcome(self) -> str:
        group, old, new = self.group, self.old, self.new
        has_grown = self.said["partitions"] > group.partitions
        was_given_more = has_grown or self.said["members"] > group.members
        if group.needs == "nothing":
            return "needless" if was_given_more else "left alone"
        gained = new.throughput >= HELPED * old.throughput or new.load * HELPED <= old.load
        could_use_partitions = group.needs in ("partitions", "keys") and (new.is_well or gained)
        if has_grown and not could_use_partitions:
            return "HARMFUL"
        if was_given_more and new.is_well:
            return "cured"
        if self.is_named:
            return "reported"
        return "not cured" if was_given_more else "missed"

    def cells(self, steps: int) -> list[str]:
        group, old, new, said = self.group, self.old, self.new, self.said
        return [
            group.name,
            group.needs,
            said["status"],
            f"{group.partitions}>{said['partitions']}",
            f"{group.members}>{said['members']}",
            str(steps),
            self.outcome,
            f"{old.throughput:.1f}>{new.throughput:.1f}",
            f"{old.trend:+.1f}>{new.trend:+.1f}",
            f"{old.load:.2f}>{new.load:.2f}",
        ]


def holds(bounds: Any, truths: list[float]) -> bool:
    lower, upper = bounds["lower"] or 0, bounds["upper"] or float("inf")
    return any(lower / TOLERANCE <= truth <= upper * TOLERANCE for truth in truths)


def belief(group: Group, seconds: float, history: list[Any]) -> list[str]:
    """The true time, the last bounds, and the share of all that hold it or a member's pace."""
    truth = f"{1000 * seconds:.3g}"
    given = [said["time"] for said in history if said["time"]]
    if not given:
        return [truth, "-", "-"]
    truths = [seconds, seconds / group.lanes(max(1, group.partitions // group.members))]
    last = "..".join(f"{1000 * (given[-1][end] or 0):.3g}" for end in ("lower", "upper"))
    share = sum(holds(bounds, truths) for bounds in given) / len(given)
    return [truth, last + ("" if holds(given[-1], truths) else " FALSE"), f"{share:.0%}"]


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def conclude(results: list[Result]) -> int:
    outcomes = Counter(result.outcome for result in results)
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    unsound = [it.group.name for it in results if it.old.is_well != (it.group.needs == "nothing")]
    if unsound:
        print(f"NO SCORE: at first, {', '.join(unsound)} did not behave as the table says")
        return 2
    is_safe = not outcomes["HARMFUL"] and not outcomes["needless"]
    passes = is_safe and outcomes["missed"] + outcomes["not cured"] <= MOST_UNCURED
    print("PASS" if passes else "FAIL")
    return 0 if passes else 1


def score(folder: Path) -> int:
    truth = Truth(folder / "truth.jsonl.gz")
    times = json.loads((folder / "times.json").read_text())
    steps = json.loads((folder / "steps.json").read_text())
    start, acted, end = times["start"], times["acted"], times["end"]
    reviews = lines(folder / "reviews.jsonl.gz")
    early = [review["groups"] for review in reviews if review["time"] <= acted]
    seconds = 5 * round(min(end - times["rested"], acted - start) * JUDGED / 5)
    rows, results = [HEADER.split("|")], []
    for group in table.read(folder / "table.txt"):
        old, new = (truth.span(group, until - seconds, until) for until in (acted, end))
        result = Result(group, old, new, reviews[-1]["groups"][group.name])
        history = [groups[group.name] for groups in early if group.name in groups]
        believed = belief(group, truth.processing_time(group, start, acted), history)
        rows.append(result.cells(len(steps[group.name])) + believed)
        results.append(result)
    print_table(rows)
    loads = [review["load"] for review in reviews]
    print(f"\nLoad average: {sum(loads) / len(loads):.2f}, at most {max(loads):.2f}")
    return conclude(results)
