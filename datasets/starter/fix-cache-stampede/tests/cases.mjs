import assert from 'node:assert/strict';
import { setImmediate as settle } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

process.on('uncaughtException', (error) => {
  console.log(error instanceof assert.AssertionError ? error.message : `cache.mjs left an error unhandled: ${error}`);
  process.exit(1);
});
const { createCache } = await import(pathToFileURL('cache.mjs'));

/** A cache whose clock and loads are driven by hand. `get` gives a box that later holds the outcome. */
function rig() {
  const state = { time: 0, loads: [] };
  const load = () => new Promise((resolve, reject) => state.loads.push({ resolve, reject }));
  const cache = createCache({ load, ttlMs: 100, now: () => state.time });
  async function get(key = 'a') {
    const box = {};
    cache.get(key).then((value) => Object.assign(box, { value }), (error) => Object.assign(box, { error }));
    await settle();
    return box;
  }
  async function finish(index, how, outcome) {
    state.loads[index][how](outcome);
    await settle();
  }
  const expectLoads = (count, rule) => assert.equal(state.loads.length, count, `${rule} (saw ${state.loads.length} loads)`);
  return { state, cache, get, finish, expectLoads };
}

{
  const { state, get, finish, expectLoads } = rig();
  await get();
  state.time = 500;
  await get();
  expectLoads(1, 'calls should share a load, even one that outlasts ttlMs');
  await finish(0, 'resolve', undefined);
  state.time = 599;
  assert.ok('value' in (await get()), 'undefined should be served until ttlMs after its load finished');
  state.time = 600;
  await get();
  await get();
  expectLoads(2, 'an expired key should be loaded again, once');
  await get('b');
  expectLoads(3, 'another key needs its own load');
}
{
  const { get, finish, expectLoads } = rig();
  const callers = [await get(), await get()];
  await finish(0, 'reject', new Error('down'));
  assert.ok(callers.every((box) => box.error?.message === 'down'), 'a failure should reach every caller');
  await get();
  expectLoads(2, 'a failure should not be remembered');
}
for (const how of ['resolve', 'reject']) {
  const { cache, get, finish, expectLoads } = rig();
  const early = await get();
  cache.invalidate('a');
  await get();
  expectLoads(2, 'a get after invalidate should start a new load');
  await finish(0, how, 'old');
  assert.equal(early.value ?? early.error, 'old', 'an invalidated load should still answer its own callers');
  const late = await get();
  expectLoads(2, `an invalidated load that ${how}s should not displace the newer load`);
  await finish(1, 'resolve', 'new');
  assert.equal(late.value, 'new', 'a get after invalidate was answered by the invalidated load');
}
{
  let calls = 0;
  const cache = createCache({ load: () => (calls++ ? 'plain' : assert.fail('get let a throwing load escape')), ttlMs: 100 });
  await cache.get('a').catch(() => {});
  assert.equal(await cache.get('a').catch(() => {}), 'plain', 'a load that throws at once should not be remembered');
}
console.log('all cases passed');
