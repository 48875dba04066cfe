// Adds jobs to a BullMQ queue while a worker completes them. Arguments: port, number of jobs.
"use strict";

const { Queue, Worker } = require("bullmq");

const [port, count] = process.argv.slice(2).map(Number);
const connection = { host: "127.0.0.1", port };

async function main() {
  const queue = new Queue("mail", { connection });
  const worker = new Worker("mail", async (job) => job.data.n,
    { connection, concurrency: 16, removeOnComplete: { count: 100 } });
  const finished = Promise.withResolvers();
  let completed = 0;
  worker.on("completed", () => ++completed === count && finished.resolve());
  worker.on("error", finished.reject);
  for (let n = 0; n < count; n += 10) {
    const numbers = Array.from({ length: Math.min(10, count - n) }, (_, i) => n + i);
    await Promise.all(numbers.map((n) => queue.add("send", { n, to: "ann@example.com" })));
  }
  await finished.promise;
  await Promise.all([worker.close(), queue.close()]);
}

main();
