// Uses ioredis as an application would. Argument: port.
"use strict";

const assert = require("node:assert/strict");
const { once } = require("node:events");
const Redis = require("ioredis");

async function pipelines(redis) {
  const replies = await redis.pipeline().set("a", 1).incr("a").lpush("a", "x").exec();
  assert.deepEqual(replies.slice(0, 2), [[null, "OK"], [null, 2]]);
  assert.match(replies[2][0].message, /^WRONGTYPE/);
  assert.deepEqual(await redis.multi().hset("h", { f: "v" }).hgetall("h").exec(),
    [[null, 1], [null, { f: "v" }]]);
}

async function runsScripts(redis) {
  redis.defineCommand("take", { numberOfKeys: 1, lua: "return redis.call('DECRBY', KEYS[1], ARGV[1])" });
  assert.equal(await redis.take("stock", 2), -2);
  await redis.script("FLUSH");
  assert.equal(await redis.take("stock", 3), -5);
}

async function scans(redis) {
  await Promise.all([...Array(500).keys()].map((n) => redis.set(`user:${n}`, n)));
  const found = await redis.scanStream({ match: "user:*" }).toArray();
  assert.equal(new Set(found.flat()).size, 500);
}

async function subscribesAgainAfterReconnecting(redis) {
  const listener = redis.duplicate();
  await listener.subscribe("news");
  assert.equal(await redis.client("KILL", "TYPE", "pubsub"), 1);
  const message = once(listener, "message");
  while ((await redis.publish("news", "hello")) === 0);
  assert.deepEqual(await message, ["news", "hello"]);
  listener.disconnect();
}

async function monitors(redis) {
  const monitor = await redis.monitor();
  const seen = once(monitor, "monitor");
  await redis.get("watched key");
  const [, words, , database] = await seen;
  assert.deepEqual([words, database], [["get", "watched key"], "2"]);
  monitor.disconnect();
}

async function main() {
  const redis = new Redis({ host: "127.0.0.1", port: Number(process.argv[2]), db: 2 });
  for (const use of [pipelines, runsScripts, scans, subscribesAgainAfterReconnecting, monitors]) {
    await use(redis);
  }
  await redis.quit();
  console.log("done");
}

main();
