// ioredis at its defaults, against the server on $PORT.
const assert = require("node:assert/strict");
const { after, beforeEach, test } = require("node:test");
const Redis = require("ioredis");

const client = new Redis(Number(process.env.PORT), "127.0.0.1");
after(() => client.quit());
beforeEach(() => client.pipeline().flushall().zadd("board", 1.5, "ann", 2, "bob").exec());

test("sorted sets", async () => {
  assert.deepEqual((await client.zrevrange("board", 0, -1, "WITHSCORES")).flat().map(String), ["bob", "2", "ann", "1.5"]);
  assert.equal(await client.zscore("board", "nobody"), null);
  assert.deepEqual((await client.zscanStream("board").toArray()).flat().sort(), ["1.5", "2", "ann", "bob"]);
});

test("a blocking pop is woken by another connection", async (context) => {
  const worker = client.duplicate();
  context.after(() => worker.disconnect());
  const popped = worker.bzpopmin("jobs", 0);
  while (!(await client.info("clients")).includes("blocked_clients:1"));
  await client.zadd("jobs", 7, "job");
  assert.deepEqual((await popped).map(String), ["jobs", "job", "7"]);
});

test("transactions and scripts", async () => {
  assert.deepEqual(await client.multi().zrem("board", "ann").zcard("board").exec(), [[null, 1], [null, 1]]);
  client.defineCommand("size", { numberOfKeys: 1, lua: "return redis.call('ZCARD', KEYS[1])" });
  assert.equal(await client.size("board"), 1);
});

test("the server knows the library", async () => {
  assert.match(await client.client("INFO"), / lib-name=ioredis /);
});
