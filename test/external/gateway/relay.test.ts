import { createServer, type RequestListener } from 'node:http';
import type { Duplex } from 'node:stream';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { openRelay } from '../../../src/external/gateway/relay.js';
import { type Sandbox, SandboxError } from '../../../src/sandbox/sandbox.js';
import { deferred } from '../../../src/support/async/waiting.js';
import {
  dockerfile,
  environmentOf,
  NEVER,
  NODE_ONLY_BUNDLE,
  output,
  run,
  runNode,
  untilExists,
  useBackend,
} from '../../sandbox/fixtures.js';
import { availableBackends, hasBackend } from '../../support/engines.js';

const DISTURBING = {
  NODE_OPTIONS: '--require /absent.js',
  HTTP_PROXY: 'http://proxy.invalid',
  LD_LIBRARY_PATH: '/absent',
};

async function relayTo(sandbox: Sandbox, accept: (connection: Duplex) => void) {
  const relay = await openRelay(sandbox, accept, NEVER);
  onTestFinished(() => relay.close());
  const prelude = `
    const [net, http, { once }] = ['net', 'http', 'events'].map(require);
    const address = { host: '127.0.0.1', port: ${relay.port} };
    const bodyOf = async (stream) => Buffer.concat(await stream.toArray());`;
  return { ...relay, client: (script: string) => runNode(sandbox, prelude + script) };
}

async function httpRelay(sandbox: Sandbox, listener: RequestListener) {
  const server = createServer(listener);
  const connections: Duplex[] = [];
  const relay = await relayTo(sandbox, (connection) => {
    connections.push(connection);
    server.emit('connection', connection);
  });
  return { ...relay, connections };
}

const echo = (connection: Duplex) => void connection.pipe(connection);
const closed = (stream: Duplex) => stream.destroyed || new Promise((resolve) => stream.once('close', resolve));

describe.each(availableBackends())('a relay in %s', (name) => {
  const { backend, start } = useBackend(name);
  const network = name === 'process' ? 'public' : 'no-network';
  const environment = () => environmentOf(dockerfile(), { bundle: NODE_ONLY_BUNDLE, network, env: DISTURBING });
  let sandbox: Sandbox;
  beforeAll(async () => {
    sandbox = await backend().start(environment(), NEVER);
  });
  afterAll(() => sandbox.stop());

  it('carries many connections at once, each whole and with its half-close', async () => {
    const relay = await relayTo(sandbox, echo);
    const script = `
      const sizes = [6e6, 0, ...Array.from({ length: 300 }, (_, n) => n * 7)];
      const same = await Promise.all(sizes.map(async (size) => {
        const sent = require('crypto').randomBytes(size);
        return sent.equals(await bodyOf(net.connect(address).end(sent)));
      }));
      console.log(same.filter(Boolean).length);`;
    expect(await relay.client(script)).toBe('302\n');
  });

  it('passes each small piece on at once, even one that ends in NUL', async () => {
    const relay = await relayTo(sandbox, echo);
    const script = `
      const socket = net.connect(address);
      for (const byte of [0, 10, 0, 255]) {
        socket.write(Buffer.from([byte]));
        console.log((await once(socket, 'data'))[0][0]);
      }
      socket.end();`;
    expect(await relay.client(script)).toBe('0\n10\n0\n255\n');
  });

  it('listens on loopback alone, and on nothing once it is closed', async () => {
    const relay = await relayTo(sandbox, echo);
    const knock = (host: string) => run(sandbox, `: 3<>/dev/tcp/${host}/${relay.port}`);
    expect((await knock('127.0.0.1')).exitCode).toBe(0);
    if (process.platform === 'linux') {
      const hexPort = relay.port.toString(16).toUpperCase().padStart(4, '0');
      const listeners = await output(sandbox, `cat /proc/net/tcp* | grep -o '[0-9A-F]*:${hexPort} 0*:0000 0A'`);
      expect(listeners).toBe(`0100007F:${hexPort} 00000000:0000 0A\n`);
    }
    await relay.close();
    expect((await knock('127.0.0.1')).stderr).toContain('refused');
    expect(await Promise.race([relay.lost, new Promise((resolve) => setTimeout(resolve, 50, 'kept'))])).toBe('kept');
  });

  it('is lost with its sandbox, and ends its connections', async () => {
    const doomed = await start(environment());
    const accepted = deferred<Duplex>();
    const relay = await relayTo(doomed, accepted.resolve);
    await output(doomed, `sleep 600 3<>/dev/tcp/127.0.0.1/${relay.port} &`);
    const connection = await accepted.promise;
    await doomed.stop();
    await expect(relay.lost).rejects.toThrow(SandboxError);
    await closed(connection.resume());
  });

  // Without processes of its own, `pkill` would reach the host's.
  it.runIf(name !== 'process')('survives `pkill node`, and says so when it is killed', async () => {
    const relay = await relayTo(sandbox, echo);
    expect((await run(sandbox, "pkill -KILL node || pkill -KILL -f 'nod[e] '")).exitCode).toBe(1);
    expect(await relay.client('console.log(`${await bodyOf(net.connect(address).end("alive"))}`)')).toBe('alive\n');
    await output(sandbox, 'pkill -KILL -x ahe-relay');
    await expect(relay.lost).rejects.toThrow(/relay .* ended with code 137/);
  });

  it.runIf(name === 'docker')("is out of reach of a user who is not root, and of the task's BASH_ENV", async () => {
    const files = dockerfile('RUN echo "[ \\$PWD = / ] && [ \\$UID = 0 ] && echo hello; :" > /greet', 'USER nobody');
    const worker = await start(environmentOf(files, { bundle: NODE_ONLY_BUNDLE, env: { BASH_ENV: '/greet' } }));
    const relay = await relayTo(worker, echo);
    expect((await run(worker, 'pkill -KILL -x ahe-relay')).stderr).toContain('not permitted');
    expect(await relay.client('console.log(`${await bodyOf(net.connect(address).end("alive"))}`)')).toBe('alive\n');
  });
});

describe('a relay', () => {
  const { backend } = useBackend(hasBackend('bubblewrap') ? 'bubblewrap' : 'process');
  let sandbox: Sandbox;
  beforeAll(async () => {
    sandbox = await backend().start(environmentOf(dockerfile(), { bundle: NODE_ONLY_BUNDLE }), NEVER);
  });
  afterAll(() => sandbox.stop());

  it('keeps an HTTP connection alive, and delivers all of a last reply', async () => {
    const relay = await httpRelay(sandbox, (request, response) =>
      response.end(Buffer.alloc(Number(request.headers.size))),
    );
    const script = `
      const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
      for (const headers of [{ size: 1 }, { size: 2 }, { size: 3e6, connection: 'close' }]) {
        const [reply] = await once(http.get({ ...address, agent, headers }), 'response');
        console.log((await bodyOf(reply)).length);
      }`;
    expect(await relay.client(script)).toBe('1\n2\n3000000\n');
    expect(relay.connections).toHaveLength(1);
    await closed(relay.connections[0]);
  });

  it.each(['destroy', 'resetAndDestroy'])('tells the server of a client that leaves by %s', async (leave) => {
    const left = deferred<boolean>();
    const relay = await httpRelay(sandbox, (_request, response) => {
      response.on('close', () => left.resolve(response.writableFinished)).write('first');
    });
    await relay.client(`
      const [reply] = await once(http.get(address), 'response');
      await once(reply.on('error', () => {}), 'data');
      reply.socket.${leave}();`);
    expect(await left.promise).toBe(false);
  });

  it('tells the client of a server that breaks off', async () => {
    const relay = await httpRelay(sandbox, (_request, response) => response.write('first', () => response.destroy()));
    const script = `console.log(await once(http.get(address), 'response').then(([reply]) => bodyOf(reply)).catch((error) => error.code))`;
    expect(await relay.client(script)).toBe('ECONNRESET\n');
  });

  it('holds up a writer whose reader has stopped, either way, and no other connection', async () => {
    const MOST = 200;
    const stalled: Duplex[] = [];
    let written = 0;
    const relay = await relayTo(sandbox, async (connection) => {
      if (stalled.push(connection) > 1) return echo(connection);
      const write = () => ++written < MOST && connection.write(Buffer.alloc(2 ** 20), (error) => error || write());
      write();
    });
    const script = `
      const socket = net.connect(address);
      let written = 0;
      const write = () => ++written < ${MOST} && socket.write(Buffer.alloc(2 ** 20), write);
      await once(socket, 'connect');
      write();
      const other = await bodyOf(net.connect(address).end(Buffer.alloc(24 * 2 ** 20)));
      console.log(JSON.stringify({ written, other: other.length / 2 ** 20 }));
      process.exit();`;
    const inside = JSON.parse(await relay.client(script));
    expect(inside.other).toBe(24);
    // The kernel's socket buffers take a few MiB.
    expect(Math.max(inside.written, written)).toBeLessThan(16);
    expect(stalled[0].readableLength).toBeLessThan(2 ** 20);
  });

  it('ends the connections that are open when it closes', async () => {
    const accepted = deferred<Duplex>();
    const relay = await relayTo(sandbox, accepted.resolve);
    const client = relay.client("await bodyOf(net.connect(address)).catch(() => {}); console.log('ended')");
    const connection = await accepted.promise;
    await relay.close();
    await closed(connection);
    expect(await client).toBe('ended\n');
  });

  describe('whose program misbehaves', () => {
    const line = (bytes: string) => `echo ${Buffer.from(bytes, 'latin1').toString('base64')}`;
    const PREFACE = line('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0');
    const PINGS = Buffer.from('\0\0\x08\x06\0\0\0\0\0pingping'.repeat(300), 'latin1').toString('base64');

    async function withProgram(script: string): Promise<Sandbox> {
      const stdin = `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}\n`;
      await output(sandbox, 'rm -f stand-in; cat > stand-in; chmod +x stand-in', { stdin });
      const bundle = { node: `${sandbox.paths.workdir}/stand-in`, programs: '' };
      return { ...sandbox, paths: { ...sandbox.paths, bundle } };
    }

    it.each([
      ['fails to start', 'echo no such library >&2; exit 127', /no such library/],
      ['writes noise', 'exec cat /dev/urandom', /garbled/],
      [
        'writes another protocol',
        `${line('GET / HTTP/1.1\r\nHost: somewhere\r\n\r\n')}; sleep 600`,
        /garbled|broke off/,
      ],
      ['writes broken frames', `${PREFACE}; exec base64 /dev/urandom`, /garbled|broke off|more than/],
      ['never ends a line', "exec tr '\\0' A </dev/zero", /more than was asked for/],
      ['floods and never reads', `${PREFACE}; exec yes ${PINGS}`, /more than|garbled|broke off/],
    ])('is an error of the sandbox when it %s', async (_, script, cause) => {
      const failure = await openRelay(await withProgram(script), echo, NEVER).catch((error) => error);
      expect(failure).toBeInstanceOf(SandboxError);
      expect(failure.message).toMatch(cause);
      expect(await output(sandbox, 'echo usable')).toBe('usable\n');
    });

    it('stops waiting for it when told to, and ends it', async () => {
      const stop = new AbortController();
      const pidFile = `${sandbox.paths.workdir}/pid`;
      const opening = openRelay(await withProgram(`echo $$ > ${pidFile}; sleep 600`), echo, stop.signal);
      const pid = Number(await untilExists(sandbox, pidFile));
      stop.abort(new Error('stopped'));
      await expect(opening).rejects.toThrow('stopped');
      expect((await run(sandbox, `ps -o stat= -p ${pid}`)).stdout).toMatch(/^Z|^$/);
    });
  });
});
