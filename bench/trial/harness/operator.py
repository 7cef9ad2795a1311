"""Does for one group what the steps in partwise's JSON say, and nothing else."""

import json
import os
import subprocess
import time
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

from .build import BUILD, LOCAL_KAFKA
from .stage import Stage, ask, insist
from .table import Group

ROUNDS = 3
# The steps that scale a group or grow a topic. Others need a person, or the group's code.
FOLLOWED = (
    *("stop_producers", "start_producers", "stop_group", "start_group", "scale_group"),
    *("hold_partitions", "drain", "grow_topics", "set_offsets", "wait"),
)
# Seconds after which a step's condition is taken never to come, unless a backlog is draining.
PATIENCE = 720
# Seconds between two looks at the review.
LOOK_EVERY = 10
# Seconds of one `partwise wait`, in which there is at least one review.
WAIT_AT_ONCE = 45


@dataclass
class Operator:
    stage: Stage
    group: Group
    partwise: Path
    deadline: float
    # Each step that was taken, with its time and whether its condition came.
    log: list[dict[str, Any]] = field(default_factory=list)

    def work(self) -> None:
        rounds = 0
        while rounds < ROUNDS and time.time() < self.deadline:
            action = self.next_action()
            if action:
                rounds += 1
                self.follow(action)
            else:
                time.sleep(LOOK_EVERY)

    def topic(self) -> Any:
        review = json.loads(insist(self.stage.partwise, "/api/v1/review"))
        return next(topic for topic in review["topics"] if topic["topic"] == self.group.name)

    def next_action(self) -> Any:
        """The most urgent action that has something left to do."""
        for action in self.topic()["actions"]:
            if any(step["kind"] != "wait" for step in open_steps(action)):
                return action
        return None

    def follow(self, action: Any) -> None:
        members = self.members()
        for step in open_steps(action):
            began = time.time()
            self.take(step)
            came = self.wait_for(step["until"])
            entry = {"time": began, "action": action["kind"], "step": step["kind"], "came": came}
            self.log.append(entry | {"summary": step["summary"]})
            if not came:
                # Nothing is left stopped when a plan is given up.
                self.stage.scale(self.group, max(members, self.members()))
                ask(self.stage.world, "POST", f"/release/{self.group.name}")
                return

    def members(self) -> int:
        return len(self.stage.members[self.group.name])

    def take(self, step: Any) -> None:
        match step["kind"]:
            case _ if step["command"]:
                self.run_command(step["command"])
            case "stop_producers":
                ask(self.stage.world, "POST", f"/hold/{self.group.name}")
            case "start_producers":
                ask(self.stage.world, "POST", f"/release/{self.group.name}")
            case "stop_group":
                self.stage.scale(self.group, 0)
            case "start_group" | "scale_group":
                self.stage.scale(self.group, step["consumers"] or self.group.members)

    def run_command(self, command: str) -> None:
        settings = {
            "PATH": f"{BUILD / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "LOCAL_KAFKA": str(LOCAL_KAFKA),
            "BOOTSTRAP_SERVER": self.stage.broker,
        }
        with (self.stage.folder / "logs/commands.log").open("a") as log:
            shell = ["bash", "-c", command]
            subprocess.run(shell, env=os.environ | settings, stdout=log, stderr=log, check=True)

    def wait_for(self, until: Any) -> bool:
        gives_up = float("inf") if until["kind"] == "drained" else time.time() + PATIENCE
        while time.time() < min(gives_up, self.deadline):
            if self.comes_soon(until):
                return True
            # A test's result may withdraw the steps that follow it.
            if until["kind"] == "no_bottleneck" and not self.is_asked_for(until):
                return self.comes_soon(until)
        return False

    def is_asked_for(self, until: Any) -> bool:
        steps = (step for action in self.topic()["actions"] for step in action["steps"])
        return any(step["until"] == until for step in steps)

    def comes_soon(self, until: Any) -> bool:
        daemon = ["--url", f"http://{self.stage.partwise}"]
        condition = ["--until", json.dumps(until), "--within", f"{WAIT_AT_ONCE}s"]
        wait = subprocess.run([self.partwise, "wait", *daemon, *condition], capture_output=True)
        if wait.returncode not in (0, 1):
            raise RuntimeError(f"partwise wait failed: {wait.stderr.decode()}")
        return wait.returncode == 0


def open_steps(action: Any) -> list[Any]:
    """The steps that are left, up to the first that can't be carried out within Kafka."""
    left = (step for step in action["steps"] if step["state"] in ("next", "waiting"))
    return list(takewhile(lambda step: step["kind"] in FOLLOWED, left))
