const { once } = require("node:events");
const { test } = require("node:test");
const Redis = require("ioredis");
const { address, assert, eventually } = require("./support.js");

async function connect(t, protocol) {
  // Reconnecting would hide a dropped connection.
  const client = new Redis({ ...address, protocol, retryStrategy: null });
  t.after(() => client.disconnect());
  await client.flushall();
  return client;
}

for (const protocol of [2, 3]) {
  test(`RESP${protocol}: pipelines and transactions report each outcome`, async (t) => {
    const client = await connect(t, protocol);
    const counts = await Promise.all(Array.from({ length: 2000 }, () => client.incr("n")));
    assert.deepEqual(counts, Array.from(counts.keys(), (index) => index + 1));
    const [first, second] = await client.multi().hset("h", "f", "v").lpush("n", "x").exec();
    assert.deepEqual(first, [null, 1]);
    assert.match(second[0].message, /^WRONGTYPE/);
    assert.deepEqual(await client.hgetall("h"), { f: "v" });
  });

  test(`RESP${protocol}: a defined script is loaded again after SCRIPT FLUSH`, async (t) => {
    const client = await connect(t, protocol);
    client.defineCommand("add", { numberOfKeys: 1, lua: "return redis.call('incrby', KEYS[1], ARGV[1])" });
    assert.equal(await client.add("n", 2), 2);
    await client.script("FLUSH");
    assert.equal(await client.add("n", 3), 5);
  });

  test(`RESP${protocol}: waiters and subscribers are served`, async (t) => {
    const [client, other] = [await connect(t, protocol), await connect(t, protocol)];
    const popped = other.blpop("jobs", 30);
    await eventually(async () => (await client.info("clients")).includes("blocked_clients:1"));
    await client.rpush("jobs", "first");
    assert.deepEqual(await popped, ["jobs", "first"]);

    await other.subscribe("news");
    const message = once(other, "message");
    await client.publish("news", "hello");
    assert.deepEqual(await message, ["news", "hello"]);
  });

  test(`RESP${protocol}: a monitor sees commands`, async (t) => {
    const client = await connect(t, protocol);
    const monitor = await client.monitor();
    t.after(() => monitor.disconnect());
    const seen = once(monitor, "monitor");
    await client.set("greeting", 'say "hi"');
    assert.deepEqual((await seen)[1], ["set", "greeting", 'say "hi"']);
  });
}
