// Uses node-redis's client-side cache while another client changes the data. Argument: port.
"use strict";

const assert = require("node:assert/strict");
const { createClient, BasicClientSideCache } = require("redis");

const socket = { host: "127.0.0.1", port: Number(process.argv[2]) };

async function main() {
  const cache = new BasicClientSideCache({ maxEntries: 100 });
  const reader = await createClient({ socket, RESP: 3, clientSideCache: cache }).connect();
  const writer = await createClient({ socket }).connect();

  // The reply to a PING comes after every invalidation that was due when it was sent.
  async function sees(value) {
    await reader.ping();
    assert.equal(await reader.get("page"), value);
    const hits = cache.stats().hitCount;
    assert.equal(await reader.get("page"), value);
    assert.equal(cache.stats().hitCount, hits + 1);
  }

  await sees(null);
  await writer.set("page", "first");
  await sees("first");
  await writer.eval("redis.call('set', 'page', 'scripted')");
  await sees("scripted");
  await writer.flushAll();
  await sees(null);
  await writer.set("page", "brief", { expiration: { type: "PX", value: 100 } });
  await reader.ping();
  while ((await reader.get("page")) !== null) await new Promise((wake) => setTimeout(wake, 10));

  await Promise.all([reader.close(), writer.close()]);
  console.log("done");
}

main();
