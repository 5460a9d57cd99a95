import path from 'node:path';
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { findEndpoint } from '../../src/sandbox/docker/engine/endpoint.js';
import { openBackend, probeBackend } from '../../src/sandbox/open.js';
import { InfrastructureError } from '../../src/support/errors.js';
import { sha256 } from '../../src/support/files/files.js';
import { hasBackend } from '../support/engines.js';
import { environmentOf, folderWith, NEVER, output, ownBackend } from './fixtures.js';

const ENGINE = process.env.DOCKER_HOST ?? '';
const ABSENT_ENGINE = `unix://${path.join(folderWith(), 'absent.sock')}`;

/** A DOCKER_CONFIG folder laid out as `docker context create` and `docker context use` leave it. */
function dockerConfig(currentContext: string, contexts: Record<string, string>, more: Record<string, string> = {}) {
  const metas = Object.entries(contexts).map(([Name, Host]) => [
    `contexts/meta/${sha256(Name)}/meta.json`,
    JSON.stringify({ Name, Endpoints: { docker: { Host } } }),
  ]);
  return folderWith({ 'config.json': JSON.stringify({ currentContext }), ...Object.fromEntries(metas), ...more });
}

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

describe.skipIf(!hasBackend('docker'))('with a Docker engine', () => {
  it('takes Docker for auto', async () => {
    expect((await ownBackend('auto')).backend.name).toBe('docker');
  });

  it('reaches the engine of the current context', async () => {
    vi.stubEnv('DOCKER_CONFIG', dockerConfig('chosen', { chosen: ENGINE, other: ABSENT_ENGINE }));
    vi.stubEnv('DOCKER_HOST', undefined);
    vi.stubEnv('DOCKER_CONTEXT', undefined);
    // Checked before connecting, so that a fault here cannot lead to the machine's default engine.
    expect((await findEndpoint(process.env)).description).toContain('(context chosen)');
    expect(await probeBackend('docker')).toEqual({ available: true, detail: expect.stringContaining('chosen') });
    expect(await output(await (await ownBackend('docker')).start(), 'pwd')).toBe('/app\n');
  });
});

describe('without a Docker engine', () => {
  beforeEach(() => void vi.stubEnv('DOCKER_HOST', ABSENT_ENGINE));

  it.skipIf(!hasBackend('bubblewrap'))('takes bubblewrap for auto', async () => {
    expect((await ownBackend('auto')).backend.name).toBe('bubblewrap');
  });

  it('explains every choice when nothing isolates, and never takes process', async () => {
    vi.stubEnv('PATH', folderWith());
    const failure = await ownBackend('auto').catch((error) => error);
    expect(failure).toBeInstanceOf(InfrastructureError);
    expect(failure.message).toMatch(/- docker: .*absent\.sock.*\n- bubblewrap: .*\n- process: .*no isolation/);
  });

  it('does not fall back from a backend that was named', async () => {
    const failure = await ownBackend('docker').catch((error) => error);
    expect(failure).toBeInstanceOf(InfrastructureError);
    expect(failure.message).toMatch(/absent\.sock \(DOCKER_HOST\).*Start Docker/);
  });

  it('says in a probe what is there and what is not', async () => {
    expect(await probeBackend('docker')).toEqual({ available: false, detail: expect.stringContaining('absent.sock') });
    expect(await probeBackend('process')).toEqual({ available: true, detail: expect.stringContaining('no isolation') });
  });
});

it('writes warnings to stderr when nobody listens for them', async () => {
  const backend = await openBackend('process', { hiddenPaths: [] });
  onTestFinished(() => backend.close());
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  await backend.start(environmentOf({}, { cpus: 1 }), NEVER);
  expect(write).toHaveBeenCalledWith(expect.stringMatching(/^Warning: .*cpus/));
});

describe("finding the engine's address", () => {
  const DOCKER_CONFIG = dockerConfig(
    'current',
    { current: 'unix:///current.sock', named: 'unix:///named.sock', secure: 'tcp://engine.invalid' },
    { [`contexts/tls/${sha256('secure')}/docker/ca.pem`]: 'authority' },
  );
  const tls = { protocol: 'https', host: 'engine.invalid', port: 2376, ca: Buffer.from('authority') };

  it.each([
    [{}, { socketPath: '/current.sock' }],
    [{ DOCKER_CONTEXT: 'named' }, { socketPath: '/named.sock' }],
    [{ DOCKER_CONTEXT: 'named', DOCKER_HOST: 'unix:///host.sock' }, { socketPath: '/host.sock' }],
    [{ DOCKER_CONTEXT: 'default' }, { socketPath: '/var/run/docker.sock' }],
    [{ DOCKER_CONTEXT: 'secure' }, tls],
    [{ DOCKER_HOST: 'engine.invalid:1234' }, { protocol: 'http', host: 'engine.invalid', port: '1234' }],
    [{ DOCKER_HOST: 'ssh://me@engine.invalid' }, { protocol: 'ssh', username: 'me', port: 22 }],
  ])('reads %j', async (variables, options) => {
    expect((await findEndpoint({ DOCKER_CONFIG, ...variables })).options).toMatchObject(options);
  });

  it('takes certificates from DOCKER_CERT_PATH', async () => {
    const DOCKER_CERT_PATH = folderWith({ 'ca.pem': 'authority' });
    const endpoint = await findEndpoint({ DOCKER_CONFIG, DOCKER_HOST: 'tcp://engine.invalid', DOCKER_CERT_PATH });
    expect(endpoint.options).toMatchObject(tls);
  });

  it('keeps a password out of messages', async () => {
    const { description } = await findEndpoint({ DOCKER_CONFIG, DOCKER_HOST: 'ssh://me:secret@engine.invalid' });
    expect(description).toBe('ssh://me@engine.invalid (DOCKER_HOST)');
  });

  it.each([
    ['a context that does not exist', { DOCKER_CONTEXT: 'gone' }, /"gone" does not exist/],
    ['an address of an unknown kind', { DOCKER_HOST: 'ftp://engine.invalid' }, /Write unix:\/\/PATH/],
    ['a damaged config', { DOCKER_CONFIG: folderWith({ 'config.json': '{' }) }, /config\.json is not valid JSON/],
  ])('names %s', async (_, variables, message) => {
    await expect(findEndpoint({ DOCKER_CONFIG, ...variables })).rejects.toThrow(message);
  });
});
