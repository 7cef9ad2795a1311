"""What really happened, from the producer's and the members' own reports."""

import gzip
import json
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .table import Group

# partwise promises a load of at most 0.792 over the busiest 5 minutes. The rest is for chance.
MOST_LOAD, PEAK_SECONDS = 0.85, 300
# A worker falls behind if it leaves this share of its arrivals undone.
UNDONE = 0.03


def lines(path: Path) -> list[Any]:
    with gzip.open(path, "rt") as file:
        return [json.loads(line) for line in file]


@dataclass(frozen=True)
class Span:
    """One group over some minutes."""

    throughput: float
    # Messages a second by which the lag grew.
    trend: float
    # The work that came for the busiest worker in its busiest 5 minutes, as a share of its time.
    load: float
    falls_behind: bool
    # Seconds in the handler for a message, with any wait for a lock, a pool or a retry.
    processing_time: float

    @property
    def is_well(self) -> bool:
        return self.load <= MOST_LOAD and not self.falls_behind


class Truth:
    def __init__(self, path: Path) -> None:
        self.reports: dict[str, list[Any]] = defaultdict(list)
        for line in lines(path):
            self.reports[line["from"]].append(line)

    def at(self, source: str, time: float) -> Any:
        reports = self.reports[source]
        count = bisect_right(reports, time, key=lambda report: report["time"])
        return reports[count - 1] if count else {"done": 0, "busy": 0, "next": {}, "ends": {}}

    def members(self, group: Group) -> list[str]:
        return [source for source in self.reports if source.startswith(f"{group.name}.")]

    def ends(self, group: Group, time: float) -> dict[str, int]:
        return defaultdict(int, self.at("world", time)["ends"].get(group.name, {}))

    def reached(self, group: Group, partition: str, time: float) -> tuple[int, str]:
        """How far the work on a partition has got, and by whom. Work redone adds nothing."""
        members = self.members(group)
        return max((self.at(member, time)["next"].get(partition, 0), member) for member in members)

    def processing_time(self, group: Group, start: float, end: float) -> float:
        pairs = [(self.at(member, start), self.at(member, end)) for member in self.members(group)]
        busy, done = (sum(b[key] - a[key] for a, b in pairs) for key in ("busy", "done"))
        return float(busy / max(done, 1))

    def span(self, group: Group, start: float, end: float) -> Span:
        def came(partitions: list[str], since: float, until: float) -> int:
            first, last = self.ends(group, since), self.ends(group, until)
            return sum(last[p] - first[p] for p in partitions)

        def done(partitions: list[str]) -> int:
            first, last = ([self.reached(group, p, t)[0] for p in partitions] for t in (start, end))
            return sum(last) - sum(first)

        partitions = list(self.ends(group, end))
        owned = defaultdict(list)
        for partition in partitions:
            owned[self.reached(group, partition, end)[1]].append(partition)
        # No partition can use another's lane, so each one is a worker where it has its own.
        workers = list(owned.values())
        if group.lanes(1) == 1 and all(group.lanes(len(some)) == len(some) for some in workers):
            workers = [[partition] for partition in partitions]
        seconds, each = end - start, self.processing_time(group, start, end)
        peak = min(PEAK_SECONDS, seconds)
        load = max(
            came(some, start + shift, start + shift + peak) / peak * each / group.lanes(len(some))
            for some in workers
            for shift in range(0, int(seconds - peak) + 1, 30)
        )
        behind = any(done(some) < (1 - UNDONE) * came(some, start, end) for some in workers)
        throughput = done(partitions) / seconds
        trend = came(partitions, start, end) / seconds - throughput
        return Span(throughput, trend, load, behind, each)
