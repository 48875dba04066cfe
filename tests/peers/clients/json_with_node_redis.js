// Uses node-redis's JSON interface as an application would. Arguments: port, protocol.
"use strict";

const assert = require("node:assert/strict");
const { createClient } = require("redis");

const [port, RESP] = process.argv.slice(2).map(Number);
const user = { name: "김민수", age: 42, tags: ["a"], home: { city: "Oslo" }, active: true };

async function main() {
  const socket = { host: "127.0.0.1", port, reconnectStrategy: false };
  const client = await createClient({ socket, RESP }).connect();
  const { json } = client;
  assert.deepEqual((await client.moduleList()).map(({ name }) => name), ["bf", "ReJSON"]);
  assert.equal(await json.set("user", "$", user), "OK");
  assert.equal(await json.set("user", "$", {}, { condition: "NX" }), null);
  assert.deepEqual(await json.get("user"), user);
  assert.deepEqual(await json.get("user", { path: "$..city" }), ["Oslo"]);
  assert.deepEqual(await json.type("user", { path: "$.age" }), ["integer"]);
  assert.deepEqual(await json.numIncrBy("user", "$.age", 1), [43]);
  assert.deepEqual(await json.arrAppend("user", "$.tags", "b", { c: 1 }), [3]);
  assert.deepEqual(await json.arrPop("user", { path: "$.tags" }), [{ c: 1 }]);
  assert.deepEqual(await json.toggle("user", "$.active"), [0]);
  assert.equal(await json.merge("user", "$", { home: null }), "OK");
  assert.deepEqual(await json.objKeys("user"), ["name", "age", "tags", "active"]);
  assert.equal(await json.mSet([{ key: "a", path: "$", value: { age: 1 } }]), "OK");
  assert.deepEqual(await json.mGet(["a", "user", "none"], "$.age"), [[1], [43], null]);
  await assert.rejects(json.set("none", "$.a", 1), /must be created at the root/);
  await client.close();
  console.log("done");
}

main();
