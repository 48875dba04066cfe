// Uses node-redis as an application would. Arguments: port, protocol.
"use strict";

const assert = require("node:assert/strict");
const { createClient, RESP_TYPES, WatchError } = require("redis");

const [port, RESP] = process.argv.slice(2).map(Number);

async function connects(client) {
  assert.equal(await client.ping(), "PONG");
  assert.match(await client.info("server"), /redis_version:8\.8\.0/);
  assert.equal((await client.configGet("databases")).databases, "16");
  const me = await client.clientInfo();
  assert.deepEqual([me.name, me.db], ["app", 3]);
}

async function caches(client) {
  const bytes = Buffer.from([0, 255, 13, 10]);
  const options = { condition: "NX", expiration: { type: "EX", value: 3600 } };
  assert.equal(await client.set("page", bytes, options), "OK");
  assert.equal(await client.set("page", "other", options), null);
  assert.ok((await client.ttl("page")) > 3000);
  const binary = client.withTypeMapping({ [RESP_TYPES.BLOB_STRING]: Buffer });
  assert.deepEqual(await binary.get("page"), bytes);

  // Commands of one turn of the event loop go out as one pipeline.
  await Promise.all(Array.from({ length: 500 }, (_, n) => client.set(`user:${n}`, n)));
  assert.deepEqual(await client.mGet(["user:7", "nobody"]), ["7", null]);
  const found = new Set();
  for await (const keys of client.scanIterator({ MATCH: "user:*" })) {
    keys.forEach((key) => found.add(key));
  }
  assert.equal(found.size, 500);
  await assert.rejects(client.incr("page"), /not an integer/);
}

async function runsTransactions(client) {
  assert.deepEqual(await client.multi().set("n", 1).incr("n").get("n").exec(), ["OK", 2, "2"]);
  const rival = await client.duplicate().connect();
  await client.watch("n");
  await rival.incr("n");
  await assert.rejects(client.multi().incr("n").exec(), WatchError);
  await rival.close();
}

async function main() {
  const socket = { host: "127.0.0.1", port, reconnectStrategy: false };
  const client = await createClient({ socket, RESP, database: 3, name: "app" }).connect();
  for (const use of [connects, caches, runsTransactions]) await use(client);
  await client.close();
  console.log("done");
}

main();
