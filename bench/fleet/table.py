"""A table of consumer groups, and what the fleet's programs assume of it."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

HEADER = (
    "#group\tkind\tmembers\tworkers\trestart\tclass\ttopic:partitions:rate:ms"
    "\tright status\tright advice (written before the run)"
)
CLASSES = ("healthy", "headroom", "near", "over")

# The share of a worker that partwise's default load_factor and failure_tolerance let it use.
USABLE = 0.792
# A bulk sink spends so long on each poll, of at most Kafka's default max.poll.records.
BULK_POLL_SECONDS = 0.2
FULL_POLL = 500
# An exactly-once application commits after nearly every message. That takes so long at the least.
TRANSACTION_SECONDS = 0.013
PARALLEL_CONSUMER_THREADS = 16
# Spring names the group and the topic of second attempts so.
RETRY = "-retry"


class FleetError(Exception):
    """A failure whose message is all that the user needs."""


@dataclass(frozen=True)
class Kind:
    framework: str
    settings: str
    can_restart: bool = True


SPRING = "Spring Kafka 4.2.0 (kafka-clients 4.4.0)"
STREAMS = "Kafka Streams 4.4.0"
KINDS = {
    "spring-record": Kind(
        SPRING, "record listener; AckMode.BATCH: a synchronous commit after each poll of up to 500"
    ),
    "spring-two": Kind(SPRING, "one record listener on two topics; AckMode.BATCH"),
    "spring-retry": Kind(
        SPRING,
        "@RetryableTopic, 2 attempts, 30 s delay, 10% fail once; "
        "Spring makes the groups -retry and -dlt",
    ),
    "spring-batch": Kind(SPRING, "batch listener with a cost for each record; AckMode.BATCH"),
    "bulk": Kind(SPRING, "batch listener: 200 ms a batch + a cost a record; max.poll.records 500"),
    "bulk-observed": Kind(SPRING, "as bulk, with observation on, which times each whole batch"),
    "spring-batch-observed": Kind(
        SPRING, "as spring-batch, with recordObservationsInBatch, which times an empty block"
    ),
    "streams-alo": Kind(STREAMS, "at_least_once, commit every 30 s"),
    "streams-eos": Kind(STREAMS, "exactly_once_v2, commit every 100 ms, writes to .out"),
    "streams-repart": Kind(
        STREAMS, "at_least_once; a free first stage, a repartition, and the cost behind it"
    ),
    "streams-proto": Kind(STREAMS, "group.protocol=streams, at_least_once"),
    "connect": Kind(
        "Kafka Connect 4.4.0, standalone",
        "sink task that works in put(); offset.flush.interval.ms 60 s",
    ),
    "flink": Kind(
        "Flink 2.0.2, flink-connector-kafka 4.0.1-2.0",
        "KafkaSource chained to a map; checkpoints every 30 s; no group members",
        can_restart=False,
    ),
    "pc": Kind(
        "Confluent parallel-consumer 0.5.3.3 (kafka-clients 3.9.1)",
        "16 threads, KEY order, commit every 5 s",
    ),
    "share": Kind("KafkaShareConsumer 4.4.0", "implicit acknowledgement", can_restart=False),
    "plain": Kind("KafkaConsumer 4.4.0", "auto-commit every 5 s", can_restart=False),
    "sarama": Kind(
        "IBM/sarama 1.62.0", "ConsumerGroup: a goroutine for each partition, auto-commit every 1 s"
    ),
    "kafkago": Kind(
        "segmentio/kafka-go 0.4.51",
        "FetchMessage, then a synchronous CommitMessages, which is counted in the cost",
    ),
    "kafkajs": Kind(
        "kafkajs 2.2.4",
        "eachMessage; commits at the end of each fetched batch (up to 1 MB)",
        can_restart=False,
    ),
}


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int
    per_second: float
    cost_millis: float


@dataclass(frozen=True)
class Group:
    name: str
    kind: str
    members: int
    # How many messages the group handles at once: its threads or goroutines.
    workers: int
    restarts: bool
    design: str
    topics: tuple[Topic, ...]
    right_status: tuple[str, ...]
    right_advice: str

    def planned_cost(self, topic: Topic) -> float:
        """Seconds that a worker is meant to spend on a message, when its polls are full."""
        poll = BULK_POLL_SECONDS / FULL_POLL if self.is_bulk() else 0
        transaction = TRANSACTION_SECONDS if self.kind == "streams-eos" else 0
        return topic.cost_millis / 1000 + poll + transaction

    def is_bulk(self) -> bool:
        return self.kind.startswith("bulk")

    def planned_load(self) -> float:
        return sum(t.per_second * self.planned_cost(t) for t in self.topics) / self.workers

    def planned_status(self) -> str:
        """The status that follows from the row's rates and costs."""
        if self.planned_load() <= USABLE:
            return "ok"
        if self.kind in ("pc", "share"):
            return "needs_consumers"  # Their workers may outnumber the partitions.
        busiest = max(t.per_second * self.planned_cost(t) / t.partitions for t in self.topics)
        return "under_partitioned" if busiest > USABLE else "needs_consumers"


def rows(path: Path) -> dict[int, str]:
    """A table's lines by their number, without comments and blank lines."""
    lines = enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1)
    return {number: line for number, line in lines if line.strip() and not line.startswith("#")}


def read(path: Path) -> list[Group]:
    groups = []
    for number, line in rows(path).items():
        try:
            groups.append(parse_group(line))
        except ValueError as error:
            raise FleetError(f"{path}, line {number}: {error}") from None
    if not groups:
        raise FleetError(f"{path} has no groups")
    names = [f"the group {group.name}" for group in groups]
    names += [f"the topic {topic.name}" for group in groups for topic in group.topics]
    # Flink has one set of ports.
    names += ["the kind flink" for group in groups if group.kind == "flink"]
    for name, count in Counter(names).items():
        if count > 1:
            raise FleetError(f"{path}: {name} may come only once")
    return groups


def copy(source: Path, target: Path) -> None:
    """Writes a table in the one form that the consumers read."""
    target.write_text("".join(f"{line}\n" for line in [HEADER, *rows(source).values()]))


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


def parse_name(name: str) -> str:
    require(re.fullmatch(r"[\w.-]+", name, re.ASCII), f"{name!r} is not a name that Kafka takes")
    return name


def parse_topic(text: str) -> Topic:
    parts = re.fullmatch(r"([^:]*):([0-9]+):([0-9.]+):([0-9.]+)", text)
    if not parts:
        raise ValueError(f"{text!r} is not topic:partitions:rate:ms")
    topic = Topic(parse_name(parts[1]), int(parts[2]), float(parts[3]), float(parts[4]))
    figures = topic.partitions, topic.per_second, topic.cost_millis
    require(all(0 < figure < math.inf for figure in figures), f"{text!r} needs figures above 0")
    return topic


def parse_group(line: str) -> Group:
    cells = line.split("\t")
    require(len(cells) == 9, f"a row has 9 cells with tabs between them, not {len(cells)}")
    name, kind, members, workers, restart, design, topics, status, advice = cells
    require(kind in KINDS, f"the kind {kind!r} is none of {', '.join(KINDS)}")
    require(design in CLASSES, f"the class {design!r} is none of {', '.join(CLASSES)}")
    require(restart in ("0", "1"), f"restart is 0 or 1, not {restart!r}")
    for count in members, workers:
        require(re.fullmatch("[1-9][0-9]*", count), f"{count!r} is no count of members or workers")
    group = Group(
        name=parse_name(name),
        kind=kind,
        members=int(members),
        workers=int(workers),
        restarts=restart == "1",
        design=design,
        topics=tuple(parse_topic(topic) for topic in topics.split(";")),
        right_status=tuple(status.split("|")),
        right_advice=advice,
    )
    check_assumptions(group)
    return group


def check_assumptions(group: Group) -> None:
    """Refuses a row that the programs would not run as it is written."""
    kind, name = group.kind, group.name
    require(KINDS[kind].can_restart or not group.restarts, f"the kind {kind} cannot restart")
    require(
        kind != "connect" or name.startswith("connect-"),
        f"Connect's groups are called connect-NAME, not {name}",
    )
    require(not name.endswith(RETRY), f"names that end in {RETRY} are left to Spring")
    require(
        len(group.topics) == 1 or kind in ("spring-record", "spring-two"),
        f"the kind {kind} reads one topic",
    )
    require(kind != "pc" or group.members == 1, "the kind pc has one member")
    most_partitions = max(topic.partitions for topic in group.topics)
    workers = {
        "pc": PARALLEL_CONSUMER_THREADS,
        "sarama": most_partitions,
        "share": group.members,
    }.get(kind, min(group.members, most_partitions))
    require(group.workers == workers, f"{name} would have {workers} workers, not {group.workers}")
