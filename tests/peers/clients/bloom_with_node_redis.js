// Uses node-redis's Bloom interface. Arguments: port, protocol.
"use strict";

const assert = require("node:assert/strict");
const { createClient, RESP_TYPES } = require("redis");

const [port, RESP] = process.argv.slice(2).map(Number);

async function main() {
  const socket = { host: "127.0.0.1", port, reconnectStrategy: false };
  const client = await createClient({ socket, RESP }).connect();
  const { bf } = client;
  const items = Array.from({ length: 99 }, (_, n) => String(n));

  assert.equal(await bf.reserve("seen", 0.001, 50, { EXPANSION: 4 }), "OK");
  assert.deepEqual([await bf.add("seen", "a"), await bf.add("seen", "a")], [true, false]);
  assert.ok((await bf.mAdd("seen", items)).every(Boolean));
  assert.deepEqual(await bf.mExists("seen", ["a", "98", "z"]), [true, true, false]);
  assert.deepEqual([await bf.exists("seen", "a"), await bf.card("seen")], [true, 100]);
  const options = { CAPACITY: 10, ERROR: 0.01, NONSCALING: true };
  assert.deepEqual(await bf.insert("fixed", ["a", "a"], options), [true, false]);
  const info = await bf.info("seen");
  assert.deepEqual([info.Capacity, info["Number of filters"]], [250, 2]);

  const binary = client.withTypeMapping({ [RESP_TYPES.BLOB_STRING]: Buffer });
  let piece = await binary.bf.scanDump("seen", 0);
  for (; piece.iterator; piece = await binary.bf.scanDump("seen", piece.iterator)) {
    await bf.loadChunk("copy", piece.iterator, piece.chunk);
  }
  assert.ok((await bf.mExists("copy", items)).every(Boolean));
  await client.close();
  console.log("done");
}

main();
