"""Runs a table under partwise, has operators follow its advice, and records what comes of it."""

import gzip
import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import table
from .build import build_clients, build_partwise
from .operator import Operator
from .stage import Stage, ask, insist


@dataclass(frozen=True)
class Timing:
    """Seconds before the operators act, for which they may act, and after that."""

    before: int
    acting: int
    after: int


def glance(review: Any) -> dict[str, Any]:
    """What the scorer needs of a review, by group."""
    return {
        topic["topic"]: {
            "status": topic["status"],
            "troubles": topic["troubles"],
            "findings": [finding["kind"] for finding in topic["findings"]],
            "actions": [action["kind"] for action in topic["actions"]],
            "time": topic["groups"][0]["processing_time"] if topic["groups"] else None,
            "partitions": topic["partitions"],
            "members": sum(group["members"] for group in topic["groups"]),
        }
        for topic in review["topics"]
    }


def watch(stage: Stage, until: float) -> Any:
    """Notes every 10 s what partwise says, and returns its last review."""
    while True:
        time.sleep(max(0, min(10, until - time.time())))
        stage.revive()
        review = json.loads(insist(stage.partwise, "/api/v1/review"))
        line = {"time": time.time(), "load": os.getloadavg()[0], "groups": glance(review)}
        with (stage.folder / "reviews.jsonl").open("a") as file:
            print(json.dumps(line), file=file)
        if time.time() >= until:
            return review


def operate(stage: Stage, partwise: Path, until: float) -> list[Operator]:
    operators = [Operator(stage, group, partwise, until) for group in stage.groups]
    with ThreadPoolExecutor(len(operators)) as pool:
        work = [pool.submit(operator.work) for operator in operators]
        try:
            watch(stage, until)
        finally:
            for operator in operators:
                operator.deadline = 0
        for done in work:
            done.result()
    return operators


def pack(folder: Path) -> None:
    with gzip.open(folder / "truth.jsonl.gz", "wt") as truth:
        for path in sorted(folder.glob("logs/*.out")):
            for line in path.read_text().splitlines():
                if line.startswith("{") and line.endswith("}"):
                    print(json.dumps({"from": path.stem} | json.loads(line)), file=truth)
            path.unlink()
    reviews = folder / "reviews.jsonl"
    (folder / "reviews.jsonl.gz").write_bytes(gzip.compress(reviews.read_bytes()))
    reviews.unlink()


def run(folder: Path, rows: Path, port: int, timing: Timing) -> None:
    groups = table.read(rows)
    partwise = build_partwise()
    build_clients(groups)
    with Stage(folder, groups, port) as stage:
        shutil.copy(rows, folder / "table.txt")
        stage.open()
        addresses = ["--bootstrap-servers", stage.broker, "--listen", stage.partwise]
        stage.start(
            "partwise", [partwise, "run", *addresses, "--record", folder / "trace.jsonl.gz"]
        )
        start = time.time()
        ask(stage.world, "POST", "/produce")
        (folder / "review-acted-on.json").write_text(
            json.dumps(watch(stage, start + timing.before))
        )
        acted = time.time()
        operators = operate(stage, partwise, acted + timing.acting)
        steps = {operator.group.name: operator.log for operator in operators}
        (folder / "steps.json").write_text(json.dumps(steps, indent=1))
        rested = time.time()
        (folder / "review-after.json").write_text(json.dumps(watch(stage, rested + timing.after)))
        times = {"start": start, "acted": acted, "rested": rested, "end": time.time()}
    (folder / "times.json").write_text(json.dumps(times))
    pack(folder)
