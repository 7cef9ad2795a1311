"""Works out each group's true cost and load, from what its consumers logged of their work."""

import csv
import json
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from statistics import mean, median
from typing import Any

import table
from table import FleetError, Group, Topic

Json = dict[str, Any]
# What a group's own metrics say of its busy share, by the time and the signal.
Signals = dict[int, dict[str, float]]

WARM_UP_SECONDS = 120
# A restarted group is away, or catching up, for so long after the deploy.
RECOVERY_SECONDS = 170
# The consumers log their metrics so often.
METRICS_SECONDS = 30
SIGNALS = ["1-poll_idle_ratio_avg", "1-io_wait", "process_ratio", "commit_ratio", "flink_busy"]
NOTES = [
    "Poisson arrivals with random keys; the rate rises over the first minute. "
    "Costs are log-normal sleeps (CV 0.5), timed by the consumers.",
    f"Truth leaves out the first {WARM_UP_SECONDS} s, "
    f"and {RECOVERY_SECONDS} s from the deploy for restarted groups.",
    "seconds_per_message is one worker's (thread's, goroutine's); "
    "member_seconds_per_message is that at capacity over the workers of a member.",
    "capacity is workers / cost in messages a second, and load is rate / capacity. "
    "They leave out polls and commits, except for kafka-go and exactly-once.",
]


@dataclass(frozen=True)
class Step:
    """The work that a group did on a topic between two lines of its log."""

    start: float
    end: float
    messages: int
    busy_seconds: float


class Logs:
    """What a run left in its folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.began = int((folder / "begin").read_text())
        self.deploy = next(map(int, self.lines("deploy")), None)
        self.back = {name: int(time) for name, time in map(str.split, self.lines("back"))}
        self.metrics = [json.loads(line) for line in self.lines("metrics-*.jsonl")]
        self.work: dict[tuple[str, str], list[Json]] = defaultdict(list)
        for totals in map(json.loads, self.lines("truth-*.jsonl")):
            self.work[totals["group"], totals["topic"]].append(totals)

    def lines(self, pattern: str) -> Iterator[str]:
        """The whole lines of these files. A program may have been killed in the middle of one."""
        for file in sorted(self.folder.glob(pattern)):
            yield from file.read_text().split("\n")[:-1]

    def is_steady(self, group: Group, start: float, end: float) -> bool:
        deploy = self.deploy if group.restarts else None
        recovering = deploy is not None and end > deploy and start < deploy + RECOVERY_SECONDS
        return start >= self.began + WARM_UP_SECONDS and not recovering

    def steps(self, group: Group, topic: Topic) -> list[Step]:
        return [
            Step(a["time"], b["time"], b["messages"] - a["messages"], b["busy"] - a["busy"])
            for a, b in pairwise(self.work[group.name, topic.name])
            if self.is_steady(group, a["time"], b["time"])
        ]

    def signals(self, group: Group) -> Signals:
        """Each signal is a mean over the members."""
        readings: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        latest: dict[str, Json] = {}
        for bean in self.metrics:
            if not belongs_to(group.name, bean["bean"]):
                continue
            before, latest[bean["bean"]] = latest.get(bean["bean"], {}), bean
            if self.is_steady(group, bean["time"] - METRICS_SECONDS, bean["time"]):
                for signal, value in busy_shares(before, bean):
                    readings[round(bean["time"])][signal].append(value)
        return {
            time: {signal: mean(values) for signal, values in signals.items()}
            for time, signals in readings.items()
        }


def belongs_to(group: str, bean: str) -> bool:
    marks = [f"client-id=consumer-{group}-", f"client-id={group}-", f"thread-id={group}-"]
    if group.startswith("connect-"):
        marks.append(f"client-id=connector-consumer-{group.removeprefix('connect-')}-")
    is_of_a_retry_group = f"{group}{table.RETRY}" in bean or f"{group}-dlt" in bean
    return any(mark in bean for mark in marks) and not is_of_a_retry_group


def busy_shares(before: Json, bean: Json) -> Iterator[tuple[str, float]]:
    if "poll-idle-ratio-avg" in bean:
        yield "1-poll_idle_ratio_avg", 1 - bean["poll-idle-ratio-avg"]
    waited = "io-wait-time-ns-total"
    if waited in bean and waited in before:
        seconds = (bean[waited] - before[waited]) / 1e9
        yield "1-io_wait", 1 - seconds / (bean["time"] - before["time"])
    if "process-ratio" in bean:
        yield "process_ratio", bean["process-ratio"]
        yield "commit_ratio", bean.get("commit-ratio", 0)
    if "busyTimeMsPerSecond" in bean:
        yield "flink_busy", bean["busyTimeMsPerSecond"] / 1000


def as_kafka_sees(group: Group) -> list[Group]:
    """A row of the table, with the topics and groups that its framework adds."""
    source = group.topics[0]
    if group.kind == "streams-repart":
        behind = replace(source, name=f"{group.name}-rekey-repartition")
        return [replace(group, topics=(replace(source, cost_millis=0), behind))]
    if group.kind == "spring-retry":
        failed = replace(source, name=source.name + table.RETRY, per_second=source.per_second / 10)
        return [group, replace(group, name=group.name + table.RETRY, topics=(failed,))]
    return [group]


def measure(group: Group, logs: Logs, signals: Signals) -> Json:
    signal_means = {
        name: round(mean(values), 3)
        for name in sorted(SIGNALS)
        if (values := [reading[name] for reading in signals.values() if name in reading])
    }
    topics, busy_share, load = {}, 0.0, 0.0
    for topic in group.topics:
        steps = logs.steps(group, topic)
        seconds = sum(step.end - step.start for step in steps)
        done = sum(step.messages for step in steps)
        if not done:
            raise FleetError(
                f"{group.name} did no steady work on {topic.name}: "
                f"the run was too short, or the logs in {logs.folder} say what failed"
            )
        cost = sum(step.busy_seconds for step in steps) / done
        if group.kind == "streams-eos":
            # It commits a transaction for nearly every message, outside the code that is timed.
            cost += signal_means["commit_ratio"] * group.workers * seconds / done
        at_capacity = group.planned_cost(topic) if group.is_bulk() else cost
        topics[topic.name] = {
            "partitions": topic.partitions,
            "rate": topic.per_second,
            "done_per_second": round(done / seconds, 2),
            "seconds_per_message": round(cost, 6),
            "seconds_per_message_at_capacity": round(at_capacity, 6),
            "member_seconds_per_message": round(at_capacity * group.members / group.workers, 6),
        }
        busy_share += cost * done / seconds / group.workers
        load += topic.per_second * at_capacity / group.workers
    sources = group.topics[:1] if group.kind == "streams-repart" else group.topics
    rate = sum(topic.per_second for topic in sources)
    return {
        "framework": table.KINDS[group.kind].framework,
        "settings": table.KINDS[group.kind].settings,
        "design": group.design,
        "members": group.members,
        "workers": group.workers,
        "restarted": group.restarts and logs.deploy is not None,
        "back": logs.back.get(group.name),
        "topics": topics,
        "rate": rate,
        "busy_share": round(busy_share, 3),
        "load": round(load, 3),
        "capacity": round(rate / load, 1),
        "right_status": group.right_status,
        "right_advice": group.right_advice,
        "client_metrics": signal_means,
    }


def compare(group: Group, logs: Logs, signals: Signals) -> Iterator[Json]:
    """Each reading of the clients' metrics, beside the true busy share of the time before it."""
    steps_by_topic = [logs.steps(group, topic) for topic in group.topics]
    for time, reading in sorted(signals.items()):
        # The logs' clocks tick a moment apart.
        start, end = time - METRICS_SECONDS - 5, time + 5
        recent = [[s for s in steps if start < s.start and s.end < end] for steps in steps_by_topic]
        if all(recent):
            busy_workers = sum(
                sum(step.busy_seconds for step in steps) / sum(s.end - s.start for s in steps)
                for steps in recent
            )
            shares = {"true_handler_busy": busy_workers / group.workers} | reading
            yield {"time": time, "group": group.name} | {k: round(v, 3) for k, v in shares.items()}


def write(folder: Path) -> Path:
    """Adds truth.json, whose path it returns, and client-metrics.csv to a run's folder."""
    logs = Logs(folder)
    groups: dict[str, Json] = {}
    comparisons: list[Json] = []
    for row in table.read(folder / "fleet.tsv"):
        for group in as_kafka_sees(row):
            signals = logs.signals(group)
            groups[group.name] = measure(group, logs, signals)
            comparisons += compare(group, logs, signals)
    loads = [float(line.split()[1]) for line in logs.lines("load")]
    truth = {
        "broker": f"Apache Kafka {(folder / 'kafka-version').read_text()}, one broker",
        "traffic_began": logs.began,
        "deploy": logs.deploy,
        "load_average": {
            "least": min(loads),
            "median": median(loads),
            "most": max(loads),
            "cores": os.cpu_count(),
        },
        "notes": NOTES,
        "groups": groups,
    }
    (folder / "truth.json").write_text(json.dumps(truth, indent=1) + "\n")
    with (folder / "client-metrics.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["time", "group", "true_handler_busy", *SIGNALS])
        writer.writeheader()
        writer.writerows(comparisons)
    return folder / "truth.json"
