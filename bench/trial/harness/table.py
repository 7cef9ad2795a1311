"""The table of groups. Each reads one topic of its own name."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Choice:
    """A cell such as `pool:2`."""

    kind: str
    numbers: tuple[float, ...]

    @staticmethod
    def parse(cell: str) -> "Choice":
        kind, *numbers = cell.split(":")
        return Choice(kind, tuple(map(float, numbers)))


@dataclass(frozen=True)
class Group:
    name: str
    # Go: franz, franz-lanes, sarama, watermill. Node: kafkajs:LANES.
    # Python: confluent, kafka-python, quix, faststream, aiokafka:SEMAPHORE.
    client: Choice
    partitions: int
    members: int
    # Messages a second, and the mean time for one without any waiting for a limit.
    rate: float
    ms: float
    # sleep; tail (1 in 200 takes 100 times as long); http; sql. Go has no sql, and kafkajs and
    # aiokafka only sleep.
    work: str
    # What all members share: -, row (sql), pool:SIZE or rate:CALLS (http), quota:BYTES (franz).
    limit: Choice
    # even, none, or zipf:EXPONENT:KEYS.
    keys: Choice
    # steady, swing:PERIOD:AMPLITUDE, or backfill:START:SECONDS:FACTOR.
    traffic: Choice
    # nothing, consumers or partitions; or shared or keys, whose cure lies outside Kafka.
    needs: str

    def lanes(self, partitions: int) -> float:
        """The messages that a member with so many partitions can have in hand."""
        if self.client.kind == "aiokafka":
            return self.client.numbers[0]
        if self.client.kind == "kafkajs":
            return min(self.client.numbers[0], partitions)
        return partitions if self.client.kind in ("franz-lanes", "sarama", "watermill") else 1


def read(path: Path) -> list[Group]:
    groups = []
    for line in path.read_text().splitlines():
        if line.strip() and not line.startswith("#"):
            name, client, partitions, members, rate, ms, work, *choices, needs = line.split()
            size = int(partitions), int(members), float(rate), float(ms)
            limit, keys, traffic = map(Choice.parse, choices)
            groups.append(
                Group(name, Choice.parse(client), *size, work, limit, keys, traffic, needs)
            )
    return groups
