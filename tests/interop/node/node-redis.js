const { test } = require("node:test");
const { BasicClientSideCache, createClient, WatchError } = require("redis");
const { address, assert, eventually } = require("./support.js");

async function connect(t, options) {
  // Reconnecting would hide a dropped connection.
  const client = createClient({ socket: { ...address, reconnectStrategy: false }, ...options });
  t.after(() => client.destroy());
  await client.connect();
  await client.flushAll();
  return client;
}

for (const RESP of [2, 3]) {
  test(`RESP${RESP}: values of each type come back`, async (t) => {
    const client = await connect(t, { RESP });
    await client.hSet("user", { name: "Ada", visits: 1 });
    await client.zAdd("board", [{ score: 1.5, value: "a" }]);
    const id = await client.xAdd("events", "*", { kind: "login" });
    assert.deepEqual({ ...(await client.hGetAll("user")) }, { name: "Ada", visits: "1" });
    assert.deepEqual(await client.zRangeWithScores("board", 0, -1), [{ value: "a", score: 1.5 }]);
    const [event] = await client.xRange("events", "-", "+");
    assert.deepEqual([event.id, event.message.kind], [id, "login"]);
    assert.equal(await client.eval("return redis.call('hincrby', KEYS[1], 'visits', 2)", { keys: ["user"] }), 3);
    assert.equal((await client.clientInfo()).resp, RESP);

    const keys = [];
    for await (const page of client.scanIterator({ COUNT: 1 })) keys.push(...page);
    assert.deepEqual(keys.sort(), ["board", "events", "user"]);
  });

  test(`RESP${RESP}: a transaction runs unless its watch is broken`, async (t) => {
    const client = await connect(t, { RESP });
    assert.deepEqual(await client.multi().set("n", 1).incr("n").exec(), ["OK", 2]);
    await client.watch("n");
    await client.incr("n");
    await assert.rejects(client.multi().del("n").exec(), WatchError);
  });

  test(`RESP${RESP}: a subscriber gets messages`, async (t) => {
    const [client, subscriber] = [await connect(t, { RESP }), await connect(t, { RESP })];
    const received = [];
    await subscriber.pSubscribe("n*", (message, channel) => received.push([channel, message]));
    await client.publish("news", "hello");
    await eventually(() => received.length > 0);
    assert.deepEqual(received, [["news", "hello"]]);
  });
}

test("the client-side cache answers until the key changes", async (t) => {
  const cache = new BasicClientSideCache();
  const [reader, writer] = [await connect(t, { RESP: 3, clientSideCache: cache }), await connect(t)];
  await writer.set("price", "1");
  await eventually(async () => (await reader.get("price")) === "1" && cache.stats().hitCount > 0);
  await writer.set("price", "2");
  await eventually(async () => (await reader.get("price")) === "2");
});
