"""One Python consumer with its library's default settings. It times its own work.

Each library is imported by the member that uses it, since most take seconds to load.
"""

import asyncio
import http.client
import json
import os
import random
import signal
import sys
import threading
import time
from functools import cache
from importlib import import_module
from typing import Any

GROUP = json.loads(sys.argv[1])
NAME: str = GROUP["name"]
BROKER = os.environ["TRIAL_KAFKA"]
# The row stays locked for as long as the rest of the transaction takes.
UPDATE = """WITH booked AS (INSERT INTO accounts VALUES (%s, %s, 1) ON CONFLICT (owner, id)
DO UPDATE SET balance = accounts.balance + 1 RETURNING 1) SELECT pg_sleep(%s) FROM booked"""


@cache
def database() -> Any:
    return import_module("psycopg").connect(os.environ["TRIAL_SQL"], autocommit=True)


@cache
def service() -> http.client.HTTPConnection:
    return http.client.HTTPConnection(os.environ["TRIAL_WORLD"])


def call(ms: float) -> None:
    while True:
        service().request("GET", f"/work/{NAME}?ms={ms}")
        with service().getresponse() as reply:
            if reply.status != http.HTTPStatus.TOO_MANY_REQUESTS:
                return
        time.sleep(random.uniform(0.1, 0.3))


class Member:
    def __init__(self) -> None:
        self.done, self.busy, self.owed = 0, 0.0, 0.0
        self.next: dict[int, int] = {}
        self.running = True

    def stop(self, *_: object) -> None:
        self.running = False

    def report(self) -> None:
        while True:
            now = (int(time.time()) // 5 + 1) * 5
            time.sleep(max(0, now - time.time()))
            line = {"time": now, "done": self.done, "busy": self.busy, "next": self.next.copy()}
            print(json.dumps(line), flush=True)

    def count(self, partition: int, offset: int, start: float) -> float:
        took = time.monotonic() - start
        self.done, self.busy = self.done + 1, self.busy + took
        self.next[partition] = max(offset + 1, self.next.get(partition, 0))
        return took

    def handle(self, partition: int, offset: int, job: dict[str, float]) -> None:
        start, seconds = time.monotonic(), job["ms"] / 1000
        if GROUP["work"] == "sql":
            database().execute(UPDATE, (NAME, job["row"], seconds))
        elif GROUP["work"] == "http":
            call(job["ms"])
        elif self.owed + seconds > 0.002:
            # Short sleeps are saved up, and late ones made good, as in member.go.
            time.sleep(self.owed + seconds)
        self.owed = max(self.owed + seconds - self.count(partition, offset, start), -0.02)

    def confluent(self) -> None:
        settings = {"bootstrap.servers": BROKER, "group.id": NAME, "enable.metrics.push": False}
        consumer = import_module("confluent_kafka").Consumer(settings)
        consumer.subscribe([NAME])
        while self.running:
            if (record := consumer.poll(1.0)) is not None and not record.error():
                self.handle(record.partition(), record.offset(), json.loads(record.value()))
        consumer.close()

    def kafka_python(self) -> None:
        kafka = import_module("kafka")
        consumer = kafka.KafkaConsumer(NAME, bootstrap_servers=BROKER, group_id=NAME)
        for record in consumer:
            self.handle(record.partition, record.offset, json.loads(record.value))
            if not self.running:
                break
        consumer.close()

    def quix(self) -> None:
        quix = import_module("quixstreams")

        def handle(job: dict[str, float]) -> None:
            message = quix.message_context()
            self.handle(message.partition, message.offset, job)

        quiet = {"enable.metrics.push": False}
        app = quix.Application(
            BROKER, consumer_group=NAME, consumer_extra_config=quiet, producer_extra_config=quiet
        )
        app.dataframe(app.topic(NAME)).update(handle)
        app.run()

    def faststream(self) -> None:
        faststream = import_module("faststream")
        current_message = faststream.Context("message")

        def handle(job: dict[str, Any], message: Any = current_message) -> None:
            record = message.raw_message
            self.handle(record.partition, record.offset, job)

        broker = import_module("faststream.kafka").KafkaBroker(BROKER, logger=None)
        broker.subscriber(NAME, group_id=NAME)(handle)
        asyncio.run(faststream.FastStream(broker, logger=None).run())

    def aiokafka(self) -> None:
        """Starts a task for each message, as many at a time as a semaphore allows."""
        aiokafka = import_module("aiokafka")
        slots = asyncio.Semaphore(int(GROUP["client"]["numbers"][0]))

        async def handle(record: Any) -> None:
            start = time.monotonic()
            await asyncio.sleep(json.loads(record.value)["ms"] / 1000)
            self.count(record.partition, record.offset, start)
            slots.release()

        async def consume() -> None:
            consumer = aiokafka.AIOKafkaConsumer(NAME, bootstrap_servers=BROKER, group_id=NAME)
            async with consumer, asyncio.TaskGroup() as tasks:
                async for record in consumer:
                    await slots.acquire()
                    tasks.create_task(handle(record))
                    if not self.running:
                        break

        asyncio.run(consume())


if __name__ == "__main__":
    member = Member()
    signal.signal(signal.SIGTERM, member.stop)
    threading.Thread(target=member.report, daemon=True).start()
    getattr(member, GROUP["client"]["kind"].replace("-", "_"))()
