// What the Node.js tests share. tests/interop/test_node.py starts the server and sets PORT.

const assert = require("node:assert/strict");
const { setTimeout: sleep } = require("node:timers/promises");

const address = { host: "127.0.0.1", port: Number(process.env.PORT) };
assert.ok(address.port, "PORT must be that of a server started for the tests");

async function eventually(condition) {
  for (const start = Date.now(); !(await condition()); await sleep(5)) {
    assert.ok(Date.now() - start < 30_000, `never held: ${condition}`);
  }
}

module.exports = { address, assert, eventually };
