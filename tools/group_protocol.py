"""Joins classic consumer groups and commits their offsets, over a few shared connections.

A real consumer takes threads and connections of its own, and thousands would not fit beside the
brokers. These members fetch nothing, and only their commits keep their sessions alive.
"""

import asyncio
import struct
from collections.abc import Iterable

OFFSET_COMMIT, FIND_COORDINATOR, JOIN_GROUP, LEAVE_GROUP, SYNC_GROUP = 8, 10, 11, 13, 14
# The last versions before the flexible encoding, or nearly so.
VERSIONS = {OFFSET_COMMIT: 5, FIND_COORDINATOR: 1, JOIN_GROUP: 4, LEAVE_GROUP: 2, SYNC_GROUP: 2}
# The coordinator is loading, is not available, or has moved.
NOT_READY = (14, 15, 16)
MEMBER_ID_REQUIRED = 79
# The most that brokers allow by default.
SESSION_MILLISECONDS = 1_800_000
# To each broker. A join holds one until all have joined, so no group may be larger.
CONNECTIONS = 16

# Offsets by topic and partition.
Offsets = dict[str, dict[int, int]]


class BrokerError(Exception):
    def __init__(self, code: int) -> None:
        super().__init__(f"the broker answered with error {code}")
        self.code = code


def int32(value: int) -> bytes:
    return struct.pack(">i", value)


def text(value: str) -> bytes:
    return struct.pack(">h", len(value.encode())) + value.encode()


def blob(value: bytes) -> bytes:
    return int32(len(value)) + value


def array(items: Iterable[bytes]) -> bytes:
    listed = list(items)
    return int32(len(listed)) + b"".join(listed)


class Reply:
    def __init__(self, body: bytes) -> None:
        self.body = body
        self.at = 8  # past the correlation id and the throttle time

    def number(self, size: int) -> int:
        self.at += size
        return int.from_bytes(self.body[self.at - size : self.at], signed=True)

    def text(self) -> str:
        length = max(self.number(2), 0)
        self.at += length
        return self.body[self.at - length : self.at].decode()

    def check(self, expected: int = 0) -> None:
        if (code := self.number(2)) != expected:
            raise BrokerError(code)


class Broker:
    def __init__(self, host: str, port: int) -> None:
        self.address = (host, port)
        self.idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        self.room = asyncio.Semaphore(CONNECTIONS)
        self.joining = asyncio.Lock()

    async def call(self, key: int, *fields: bytes) -> Reply:
        header = struct.pack(">hhi", key, VERSIONS[key], 0) + text("populate-cluster")
        async with self.room:
            # They take turns, since a broker closes one that has been idle for ten minutes.
            connection = (
                self.idle.pop(0) if self.idle else await asyncio.open_connection(*self.address)
            )
            reader, writer = connection
            writer.write(blob(header + b"".join(fields)))
            body = await reader.readexactly(int.from_bytes(await reader.readexactly(4)))
            self.idle.append(connection)
        return Reply(body)


class Cluster:
    def __init__(self, bootstrap: str) -> None:
        host, _, port = bootstrap.rpartition(":")
        self.bootstrap = Broker(host, int(port))
        self.brokers: dict[int, Broker] = {}

    async def group(self, name: str, offsets: Offsets) -> "Group":
        """Creates it with these offsets. The first has to wait for the offsets topic."""
        for _ in range(120):
            try:
                reply = await self.bootstrap.call(FIND_COORDINATOR, text(name), b"\0")
                reply.check()
                _, node, host, port = reply.text(), reply.number(4), reply.text(), reply.number(4)
                group = Group(name, self.brokers.setdefault(node, Broker(host, port)))
                await group.commit("", offsets)
                return group
            except BrokerError as error:
                if error.code not in NOT_READY:
                    raise
                await asyncio.sleep(1)
        raise TimeoutError(f"{name} has no coordinator")


class Group:
    def __init__(self, name: str, coordinator: Broker) -> None:
        self.name, self.coordinator, self.generation = name, coordinator, -1

    async def commit(self, member: str, offsets: Offsets) -> None:
        topics = (
            text(topic) + array(struct.pack(">iqh", *each, 0) for each in partitions.items())
            for topic, partitions in offsets.items()
        )
        reply = await self.coordinator.call(OFFSET_COMMIT, *self.sender(member), array(topics))
        for _ in range(reply.number(4)):
            reply.text()
            for _ in range(reply.number(4)):
                reply.number(4)
                reply.check()

    def sender(self, member: str) -> tuple[bytes, ...]:
        return text(self.name), int32(self.generation), text(member)

    async def join(self, assignments: list[Offsets]) -> list[str]:
        """Gives each a member, and returns their ids."""
        async with self.coordinator.joining:
            members = [await self.ask_to_join("", each) for each in assignments]
            # A group's first rebalance waits for nobody. The second waits for all who have an id.
            await self.ask_to_join(members[0], {})
            await asyncio.gather(*map(self.ask_to_join, members, assignments))
            shares = array(
                text(member) + blob(assignment(each))
                for member, each in zip(members, assignments, strict=True)
            )
            call = self.coordinator.call
            syncs = (call(SYNC_GROUP, *self.sender(member), shares) for member in members)
            for reply in await asyncio.gather(*syncs):
                reply.check()
        return members

    async def leave(self, member: str) -> None:
        (await self.coordinator.call(LEAVE_GROUP, text(self.name), text(member))).check()

    async def ask_to_join(self, member: str, topics: Offsets) -> str:
        """Returns the member's id."""
        subscription = b"\0\0" + array(map(text, topics)) + blob(b"")
        timeouts, protocols = int32(SESSION_MILLISECONDS) * 2, [text("range") + blob(subscription)]
        fields = text(self.name), timeouts, text(member), text("consumer"), array(protocols)
        reply = await self.coordinator.call(JOIN_GROUP, *fields)
        reply.check(0 if member else MEMBER_ID_REQUIRED)
        self.generation, _protocol, _leader = reply.number(4), reply.text(), reply.text()
        return reply.text()


def assignment(offsets: Offsets) -> bytes:
    topics = (text(topic) + array(map(int32, each)) for topic, each in offsets.items())
    return b"\0\0" + array(topics) + blob(b"")
