"""Builds partwise and the clients that a table needs, and says how each is started."""

import os
import subprocess
import sys
from pathlib import Path

from .table import Group

HERE = Path(__file__).resolve().parent.parent
ROOT = HERE.parent.parent
BUILD = ROOT / "target/trial"
LOCAL_KAFKA = ROOT / "tools/local-kafka"
GO_CLIENTS = ("franz", "franz-lanes", "sarama", "watermill")
# The tools that partwise's steps name, each with its class in Kafka's jars.
KAFKA_TOOLS = {
    "kafka-topics.sh": "TopicCommand",
    "kafka-console-consumer.sh": "consumer.ConsoleConsumer",
    "kafka-consumer-groups.sh": "consumer.group.ConsumerGroupCommand",
}


def member_command(group: Group) -> list[str | Path]:
    if group.client.kind in GO_CLIENTS:
        return [BUILD / "members", "member"]
    if group.client.kind == "kafkajs":
        return ["node", HERE / "js/member.js"]
    return [BUILD / "venv/bin/python", HERE / "python/member.py"]


def build_partwise() -> Path:
    if "PARTWISE" in os.environ:
        return Path(os.environ["PARTWISE"]).resolve()
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    return ROOT / "target/release/partwise"


def build_clients(groups: list[Group]) -> None:
    subprocess.run(["go", "build", "-C", HERE / "go", "-o", BUILD / "members", "."], check=True)
    clients = {group.client.kind for group in groups}
    if "kafkajs" in clients:
        subprocess.run(["npm", "ci", "--silent", "--prefix", HERE / "js"], check=True)
    if clients - {"kafkajs", *GO_CLIENTS}:
        subprocess.run([sys.executable, "-m", "venv", BUILD / "venv"], check=True)
        install = ["install", "--quiet", "--disable-pip-version-check", "--requirement"]
        requirements = HERE / "python/requirements.txt"
        subprocess.run([BUILD / "venv/bin/pip", *install, requirements], check=True)
    (BUILD / "bin").mkdir(exist_ok=True)
    for name, java_class in KAFKA_TOOLS.items():
        tool = BUILD / "bin" / name
        tool.write_text(f'#!/bin/sh\nexec "$LOCAL_KAFKA" tool {java_class} "$@"\n')
        tool.chmod(0o755)
