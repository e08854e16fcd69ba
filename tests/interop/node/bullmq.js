const { test } = require("node:test");
const { FlowProducer, Queue, QueueEvents, Worker } = require("bullmq");
const { address, assert, eventually } = require("./support.js");

const connection = address;

/** Returns `resource`, which is closed when the test ends. */
function closing(t, resource) {
  t.after(() => resource.close());
  return resource;
}

/** Starts a worker, and returns the jobs that it completes, in order. */
function work(t, name, handler) {
  const completed = [];
  const worker = closing(t, new Worker(name, handler, { connection }));
  worker.on("completed", (job) => completed.push(job));
  return completed;
}

test("jobs run by priority, and in order within one", async (t) => {
  const queue = closing(t, new Queue("priorities", { connection }));
  // The highest priorities make scores of 16 digits.
  const priorities = { e: 2_000_000, f: 2_000_000, c: 5, b: 1, d: 5, a: 0 };
  for (const [name, priority] of Object.entries(priorities)) await queue.add(name, {}, { priority });
  const completed = work(t, queue.name, async () => {});
  await eventually(() => completed.length === 6);
  assert.equal(completed.map((job) => job.name).join(""), "abcdef");
});

test("a delayed job waits for its time", async (t) => {
  const queue = closing(t, new Queue("delays", { connection }));
  const completed = work(t, queue.name, async () => {});
  await queue.add("tomorrow", {}, { delay: 86_400_000 });
  await queue.add("soon", {}, { delay: 300 });
  await eventually(() => completed.length === 1);
  assert.equal(completed[0].name, "soon");
  assert.ok(completed[0].processedOn - completed[0].timestamp >= 300);
  assert.equal(await queue.getDelayedCount(), 1);
});

test("a failing job is retried until it succeeds or runs out of attempts", async (t) => {
  const queue = closing(t, new Queue("retries", { connection }));
  const events = closing(t, new QueueEvents(queue.name, { connection, lastEventId: "0" }));
  work(t, queue.name, async (job) => {
    if (job.attemptsMade < job.data.failures) throw new Error("not yet");
    return { attempts: job.attemptsMade + 1 };
  });
  const options = { attempts: 3, backoff: { type: "exponential", delay: 20 } };
  const lucky = await queue.add("lucky", { failures: 2 }, options);
  const doomed = await queue.add("doomed", { failures: 3 }, options);
  assert.deepEqual(await lucky.waitUntilFinished(events), { attempts: 3 });
  await assert.rejects(doomed.waitUntilFinished(events), /not yet/);
  assert.deepEqual(await queue.getJobCounts("completed", "failed"), { completed: 1, failed: 1 });
});

test("a parent job gets its children's results", async (t) => {
  const [queueName, flows] = ["flows", closing(t, new FlowProducer({ connection }))];
  const children = [1, 2, 3].map((n) => ({ name: "square", queueName, data: { n } }));
  await flows.add({ name: "sum", queueName, children });
  const completed = work(t, queueName, async (job) => {
    if (job.name === "square") return job.data.n ** 2;
    return Object.values(await job.getChildrenValues()).reduce((sum, n) => sum + n);
  });
  await eventually(() => completed.length === 4);
  assert.equal(completed[3].returnvalue, 14);
});
