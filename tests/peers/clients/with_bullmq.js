// Runs queues with BullMQ, whose every step is a Lua script. Argument: port.
"use strict";

const assert = require("node:assert/strict");
const { FlowProducer, Queue, QueueEvents, Worker } = require("bullmq");

const connection = { host: "127.0.0.1", port: Number(process.argv[2]) };
const squared = [];

async function perform(job) {
  if (job.name === "flaky" && job.attemptsMade < 2) throw new Error("not yet");
  if (job.name === "doomed") throw new Error("never");
  if (job.name === "sum") {
    return Object.values(await job.getChildrenValues()).reduce((a, b) => a + b);
  }
  await job.updateProgress(50);
  if (job.name === "square") squared.push(job.data.n);
  return job.data.n ** 2;
}

const results = (jobs, events) => Promise.all(jobs.map((job) => job.waitUntilFinished(events)));

async function keepsPriorities(queue, events) {
  await queue.pause();
  const jobs = await queue.addBulk(
    [3, 1, 2].map((n) => ({ name: "square", data: { n }, opts: { priority: n } })));
  await queue.resume();
  assert.deepEqual(await results(jobs, events), [9, 1, 4]);
  assert.deepEqual(squared, [1, 2, 3]);
}

async function sharesWork(queue, events) {
  const second = new Worker("work", perform, { connection, concurrency: 8 });
  const numbers = [...Array(200).keys()];
  squared.length = 0;
  const jobs = await queue.addBulk(numbers.map((n) => ({ name: "square", data: { n } })));
  assert.deepEqual(await results(jobs, events), numbers.map((n) => n * n));
  assert.deepEqual(squared.sort((a, b) => a - b), numbers);
  assert.equal((await queue.getWorkers()).length, 2);
  await second.close();
}

async function delaysAndRetries(queue, events) {
  const backoff = { type: "exponential", delay: 10 };
  const late = await queue.add("late", { n: 5 }, { delay: 100 });
  const flaky = await queue.add("flaky", { n: 6 }, { attempts: 3, backoff });
  assert.deepEqual(await results([late, flaky], events), [25, 36]);
  assert.equal((await queue.getJob(flaky.id)).attemptsMade, 3);
  const doomed = await queue.add("doomed", {}, { attempts: 2 });
  await assert.rejects(doomed.waitUntilFinished(events), /never/);
}

async function runsFlows(queue, events) {
  const flows = new FlowProducer({ connection });
  const children = [3, 4].map((n) => ({ name: "part", queueName: "work", data: { n } }));
  const { job } = await flows.add({ name: "sum", queueName: "work", children });
  assert.equal(await job.waitUntilFinished(events), 25);
  await flows.close();
}

async function repeatsAndCleans(queue) {
  await queue.upsertJobScheduler("yearly", { pattern: "0 0 29 2 *" }, { name: "late" });
  assert.deepEqual(await queue.getJobCounts("completed", "failed", "delayed"),
    { completed: 208, failed: 1, delayed: 1 });
  assert.equal(await queue.removeJobScheduler("yearly"), true);
  await queue.obliterate();
  assert.equal(await queue.getCompletedCount(), 0);
}

async function main() {
  const queue = new Queue("work", { connection });
  const events = new QueueEvents("work", { connection, lastEventId: "0" }).setMaxListeners(0);
  queue.setMaxListeners(0);
  const worker = new Worker("work", perform, { connection });
  for (const use of [keepsPriorities, sharesWork, delaysAndRetries, runsFlows, repeatsAndCleans]) {
    await use(queue, events);
  }
  await Promise.all([worker.close(), events.close(), queue.close()]);
  console.log("done");
}

main();
