// Two Lua rate limiters on ioredis, which sends EVAL once and EVALSHA afterwards.
const assert = require('node:assert/strict')
const { after, beforeEach, test } = require('node:test')
const SlidingWindow = require('async-ratelimiter')
const Redis = require('ioredis')
const { RateLimiterRedis } = require('rate-limiter-flexible')

const db = new Redis(Number(process.env.PORT), '127.0.0.1')
beforeEach(() => db.flushall())
after(() => db.quit())

test('async-ratelimiter counts down, also after the scripts are flushed', async () => {
  const limiter = new SlidingWindow({ db, max: 3, duration: 3_600_000 })
  const remaining = []
  for (let request = 0; request < 5; request++) {
    remaining.push((await limiter.get({ id: 'ann' })).remaining)
    await db.script('FLUSH')
  }
  assert.deepEqual(remaining, [3, 2, 1, 0, 0])
  assert.equal((await limiter.get({ id: 'bob' })).remaining, 3)
})

test('rate-limiter-flexible admits exactly its points from a burst', async () => {
  const limiter = new RateLimiterRedis({ storeClient: db, points: 10, duration: 3600 })
  const outcomes = await Promise.allSettled(Array.from({ length: 50 }, () => limiter.consume('ann')))
  assert.equal(outcomes.filter(outcome => outcome.status === 'fulfilled').length, 10)
  const state = await limiter.get('ann')
  assert.equal(state.consumedPoints, 50)
  assert.ok(state.msBeforeNext > 0)
})
