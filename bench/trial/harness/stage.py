"""The programs of a run: the broker, PostgreSQL, the producer, the members and partwise."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path

from .build import BUILD, LOCAL_KAFKA, member_command
from .table import Group

LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))
Process = subprocess.Popen[bytes]


def stop(processes: list[Process], patience: float) -> None:
    deadline = time.time() + patience
    for process in processes:
        process.terminate()
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.time()))
        process.kill()
        process.wait()


def ask(address: str, method: str, path: str) -> bytes:
    request = urllib.request.Request(f"http://{address}{path}", method=method)
    with LOOPBACK.open(request, timeout=30) as reply:
        return bytes(reply.read())


def insist(address: str, path: str) -> bytes:
    for _ in range(60):
        with suppress(OSError):
            return ask(address, "GET", path)
        time.sleep(1)
    return ask(address, "GET", path)


class Stage(ExitStack):
    """Whatever it has started ends when it is left."""

    def __init__(self, folder: Path, groups: list[Group], port: int) -> None:
        super().__init__()
        for offset in 0, 1, 2, 3, 50:
            socket.create_server(("127.0.0.1", port + offset)).close()
        self.folder, self.groups, self.port = folder, groups, port
        self.broker, self.world, self.partwise = (f"127.0.0.1:{port + n}" for n in range(3))
        self.sql = f"postgresql://trial@127.0.0.1:{port + 3}/postgres"
        self.members: dict[str, list[Process]] = {group.name: [] for group in groups}
        self.started: list[Process] = []
        # Held to change `members`, as each group has an operator of its own.
        self.lock = threading.RLock()
        (folder / "logs").mkdir(parents=True)

    def open(self) -> None:
        kafka, data = LOCAL_KAFKA, self.folder / "kafka"
        self.callback(shutil.rmtree, data, ignore_errors=True)
        self.callback(lambda: subprocess.run([kafka, "stop", data]))
        subprocess.run([kafka, "start", data, str(self.port)], check=True)
        if any(group.work == "sql" for group in self.groups):
            self.start_postgres()
        self.callback(stop, self.started, 5)
        rows = json.dumps([asdict(group) for group in self.groups])
        self.start("world", [BUILD / "members", "world", rows])
        insist(self.world, "/members")
        # kafkajs gives up if the broker has yet to open its topic.
        time.sleep(10)
        for group in self.groups:
            self.scale(group, group.members)
        self.settle()

    def settle(self) -> None:
        """Waits for every member to have joined its group, and to have found where to start."""
        for _ in range(60):
            self.revive()
            wanted = {name: len(members) for name, members in self.members.items()}
            if json.loads(insist(self.world, "/members")) == wanted:
                break
            time.sleep(2)
        time.sleep(5)

    def start_postgres(self) -> None:
        data = tempfile.mkdtemp()
        self.callback(shutil.rmtree, data)
        user = "postgres" if os.geteuid() == 0 else None
        shutil.chown(data, user or os.geteuid())
        tool = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))

        def control(*words: str) -> None:
            subprocess.run([tool, "-s", "-D", data, *words], user=user, cwd=data, check=True)

        control("init", "-o", "--username=trial --auth=trust --no-sync")
        control("start", "-l", "log", "-o", f"-F -N 200 -h 127.0.0.1 -p {self.port + 3} -k ''")
        self.callback(control, "stop", "-m", "immediate")
        table = "CREATE TABLE accounts (owner text, id int, balance int, PRIMARY KEY (owner, id))"
        subprocess.run(["psql", "-Xqc", table, self.sql], check=True)

    def start(self, name: str, command: list[str | Path]) -> Process:
        settings = {"TRIAL_KAFKA": self.broker, "TRIAL_WORLD": self.world, "TRIAL_SQL": self.sql}
        settings = os.environ | settings | {"GOMAXPROCS": "1"}
        logs = self.folder / "logs"
        with (logs / f"{name}.out").open("w") as out, (logs / f"{name}.log").open("w") as log:
            # Linux may share CPU out by session, so each program gets one, as the broker does.
            process = subprocess.Popen(
                command, cwd=logs, env=settings, stdout=out, stderr=log, start_new_session=True
            )
        self.started.append(process)
        return process

    def scale(self, group: Group, count: int) -> None:
        """Starts or stops members until the group has `count`."""
        with self.lock:
            members = self.members[group.name]
            surplus = members[count:]
            del members[count:]
            while len(members) < count:
                name = f"{group.name}.{len(self.started)}"
                members.append(
                    self.start(name, [*member_command(group), json.dumps(asdict(group))])
                )
        stop(surplus, 30)

    def revive(self) -> None:
        """Replaces members that have ended, as a supervisor would."""
        with self.lock:
            for group in self.groups:
                members = self.members[group.name]
                self.members[group.name] = [member for member in members if member.poll() is None]
                if len(self.members[group.name]) < len(members):
                    print(f"a member of {group.name} has ended: see logs/", file=sys.stderr)
                    self.scale(group, len(members))
