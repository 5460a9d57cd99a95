import { once } from 'node:events';
import { createServer } from 'node:http';
import path from 'node:path';
import Docker from 'dockerode';
import { expect, onTestFinished, test } from 'vitest';
import { EngineWatch } from '../../../src/sandbox/docker/engine/watch.js';
import { SandboxError } from '../../../src/sandbox/sandbox.js';
import { folderWith, NEVER } from '../fixtures.js';

/** A driver whose work is one call to a server that answers every call. The server starts out down. */
function watched({ limitMs = 600_000, onWarning = (_engine) => {} } = {}) {
  const socketPath = path.join(folderWith(), 'engine.sock');
  const server = createServer((_request, response) => response.end('OK'));
  const engine = {
    start: () => once(server.listen(socketPath), 'listening'),
    stop: () => server.close().closeAllConnections(),
  };
  onTestFinished(engine.stop);
  const docker = new Docker({ socketPath, host: undefined });
  const news: string[] = [];
  const warn = ({ message }) => news.push(message) && onWarning(engine);
  const watch = new EngineWatch(docker, { warn, notify: (message) => news.push(message) }, { limitMs, pingEveryMs: 5 });
  const work = () => docker.ping().then(String);
  const driver = watch.withRetries({ build: work, launch: work });
  return { engine, news, watch, work, driver, launch: (signal = NEVER) => driver.launch({}, {}, undefined, signal) };
}

test("builds and launches wait for the engine together, with the build's clock held", async () => {
  const { driver, launch, news } = watched({ onWarning: (engine) => engine.start() });
  const held = [];
  const untimed = (wait) => held.push(wait) && wait;

  expect(await Promise.all([driver.build({}, NEVER, { untimed }), launch(), launch()])).toEqual(['OK', 'OK', 'OK']);
  expect(news).toEqual([expect.stringContaining('has stopped answering'), expect.stringContaining('answers again')]);
  expect(held).toHaveLength(1);
});

test('a later outage does not read like the first, as a repeated warning is not shown', async () => {
  const { engine, launch, news } = watched({ onWarning: (engine) => engine.start() });

  await launch();
  engine.stop();
  await launch();

  expect(news).toEqual([
    expect.stringMatching(/for it\.$/),
    expect.stringContaining('answers again'),
    expect.stringContaining('This is outage 2.'),
    expect.stringContaining('answers again'),
  ]);
});

test('past the limit the sandbox is at fault, and not the task', async () => {
  const { launch, news } = watched({ limitMs: 20 });
  for (let attempt = 0; attempt < 2; attempt += 1) {
    const error = await launch().catch((failure) => failure);
    expect([error.constructor, error.message]).toEqual([
      SandboxError,
      expect.stringContaining('not answered for 0.02 s'),
    ]);
  }
  expect(news).toHaveLength(1);
});

test('the wait can be interrupted', async () => {
  const user = new AbortController();
  const { launch } = watched({ onWarning: () => user.abort('interrupted') });
  await expect(launch(user.signal)).rejects.toBe('interrupted');
});

test('a failure while the engine answers is not tried again', async () => {
  const { engine, watch, news } = watched();
  await engine.start();
  let launches = 0;
  const driver = watch.withRetries({ launch: () => Promise.reject(new Error(`launch ${++launches}`)) });
  await expect(driver.launch({}, {}, undefined, NEVER)).rejects.toThrow('launch 1');
  expect(news).toEqual([]);
});

test('a removal that the engine missed is made at the end', async () => {
  const { engine, watch, work, driver } = watched();
  const removed = [];
  await expect(watch.remove(async () => removed.push(await work()))).rejects.toThrow('ENOENT');
  await engine.start();
  await driver.close();
  expect(removed).toEqual(['OK']);
});
