// One kafkajs consumer that works on several partitions at a time. It times its own work.
const { setTimeout: sleep } = require("node:timers/promises");
const { Kafka, logLevel } = require("kafkajs");

/** @type {{name: string, client: {numbers: number[]}}} */
const group = JSON.parse(process.argv[2]);
/** @type {{done: number, busy: number, next: Record<number, number>}} */
const truth = { done: 0, busy: 0, next: {} };

/** @returns {Promise<void>} */
async function report() {
  for (let time = Math.ceil(Date.now() / 5000) * 5; ; time += 5) {
    await sleep(Math.max(0, time * 1000 - Date.now()));
    console.log(JSON.stringify({ time, ...truth }));
  }
}

/**
 * @param {import("kafkajs").EachMessagePayload} payload
 * @returns {Promise<void>}
 */
async function eachMessage({ partition, message }) {
  const start = performance.now();
  await sleep(JSON.parse(String(message.value)).ms);
  truth.done += 1;
  truth.busy += (performance.now() - start) / 1000;
  truth.next[partition] = Number(message.offset) + 1;
}

/** @returns {Promise<void>} */
async function consume() {
  /** @type {import("kafkajs").logCreator} */
  const logCreator = () => ({ log }) => console.error(JSON.stringify(log));
  const brokers = [String(process.env.TRIAL_KAFKA)];
  const kafka = new Kafka({ brokers, logLevel: logLevel.WARN, logCreator });
  const consumer = kafka.consumer({ groupId: group.name });
  process.on("SIGTERM", () => consumer.disconnect().finally(() => process.exit()));
  await consumer.subscribe({ topic: group.name });
  await consumer.run({ partitionsConsumedConcurrently: group.client.numbers[0], eachMessage });
}

report();
consume();
