// Runs the kafkajs groups of the run that FLEET_RUN and FLEET_BOOTSTRAP name, with every default.

const fs = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { Kafka, logLevel } = require("kafkajs");

const { FLEET_RUN: folder, FLEET_BOOTSTRAP: bootstrap } = process.env;

/** The parameters of a log-normal distribution with mean 1 and standard deviation 0.5. */
const [MU, SIGMA] = [-0.1116, 0.4724];
/** So much oversleeping, at most, is taken off the messages that follow. */
const MOST_CREDIT_MILLIS = 50;
const LOG_EVERY_MILLIS = 10_000;
/** Consumers that nobody stopped end themselves. */
const LONGEST_LIFE_MILLIS = 2 * 3600_000;

/**
 * The work that a group has done so far. `busy` is in seconds.
 * @typedef {{group: string, topic: string, messages: number, busy: number}} Meter
 */

/** @returns {number} A standard normal value, by the Box-Muller transform. */
function normal() {
  return Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());
}

/**
 * @param {Meter} meter
 * @param {number} costMillis The mean time for a message.
 * @returns {Promise<void>}
 */
async function runMember(meter, costMillis) {
  const kafka = new Kafka({ brokers: [String(bootstrap)], logLevel: logLevel.WARN });
  const consumer = kafka.consumer({ groupId: meter.group });
  await consumer.connect();
  await consumer.subscribe({ topics: [meter.topic] });
  let owedMillis = 0;
  await consumer.run({
    eachMessage: async () => {
      const start = performance.now();
      owedMillis += costMillis * Math.exp(MU + SIGMA * normal());
      await sleep(Math.max(owedMillis, 0));
      const spentMillis = performance.now() - start;
      owedMillis = Math.max(owedMillis - spentMillis, -MOST_CREDIT_MILLIS);
      meter.messages += 1;
      meter.busy += spentMillis / 1000;
    },
  });
}

/** @type {Meter[]} */
const meters = [];
for (const line of fs.readFileSync(`${folder}/fleet.tsv`, "utf8").split("\n")) {
  const [group, kind, members, , , , topics] = line.split("\t");
  if (kind !== "kafkajs") continue;
  const [topic, , , costMillis] = topics.split(":");
  const meter = { group, topic, messages: 0, busy: 0 };
  meters.push(meter);
  for (let member = 0; member < Number(members); member++) runMember(meter, Number(costMillis));
}

setInterval(() => {
  const lines = meters.map((meter) => JSON.stringify({ time: Date.now() / 1000, ...meter }) + "\n");
  fs.appendFileSync(`${folder}/truth-js.jsonl`, lines.join(""));
}, LOG_EVERY_MILLIS);
setTimeout(() => process.exit(0), LONGEST_LIFE_MILLIS);
