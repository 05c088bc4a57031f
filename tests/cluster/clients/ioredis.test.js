// ioredis's Cluster at its defaults. .ci/steps/cluster runs this, and it kills the primary of shard 1.
const assert = require("node:assert/strict");
const { test } = require("node:test");
const { setTimeout: sleep } = require("node:timers/promises");
const { Cluster } = require("ioredis");

const pids = new Map(process.env.NODES.trim().split(" ").map((node) => node.split("=").map(Number)));
const keys = Array.from({ length: 40 }, (_, number) => `js${number}`);

test("commands reach both shards, and writes survive a failover", async (context) => {
  const client = new Cluster([...pids.keys()].map((port) => ({ host: "127.0.0.1", port })));
  context.after(() => client.disconnect());
  client.on("error", () => {});
  const primaryPort = async () => (await client.cluster("SLOTS"))[1][2][1];
  // The client's own retries may end before a failover does, as with Redis.
  const add = async (key, turn) => {
    for (let attempt = 0; ; attempt++) {
      try {
        return await client.zadd(key, turn, turn);
      } catch (error) {
        if (attempt === 100) throw error;
        await sleep(100);
      }
    }
  };

  const replies = await client.multi().zadd("{t}a", 1, "x").zunionstore("{t}b", 1, "{t}a").exec();
  assert.deepEqual(replies, [[null, 1], [null, 1]]);
  await assert.rejects(client.zunionstore("foo", 1, "bar"), /CROSSSLOT/);
  assert.equal(client.nodes("master").length, 2);

  const victim = await primaryPort();
  for (let turn = 0; turn < 10; turn++) {
    if (turn === 5) process.kill(pids.get(victim), "SIGKILL");
    await Promise.all(keys.map((key) => add(key, turn)));
  }
  assert.notEqual(await primaryPort(), victim);
  assert.deepEqual(await Promise.all(keys.map((key) => client.zcard(key))), keys.map(() => 10));
});
