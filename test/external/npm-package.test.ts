import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readdirSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { agentBundleFor, describeRelease } from '../../src/external/bundle.js';
import { InfrastructureError, InputError } from '../../src/support/errors.js';
import { folderWith, NEVER } from '../sandbox/fixtures.js';

const MANIFEST = { name: '@openai/codex', version: '1.2.3-linux-arm64', scripts: { prepack: 'exit 1' } };
const ON_X64 = '1.2.3-linux-x64';

/** A registry with one version of one package, which npm is set to use. */
async function useRegistry() {
  const source = folderWith({
    'package/package.json': JSON.stringify(MANIFEST),
    'package/vendor/arm/bin/codex': '',
    'package/vendor/arm/codex-resources/voice/host': '',
  });
  chmodSync(path.join(source, 'package/vendor/arm/bin/codex'), 0o755);
  const archive = execFileSync('tar', ['-czf', '-', '-C', source, 'package']);
  const server = createServer(({ url, headers }, response) => {
    const version = { ...MANIFEST, dist: { tarball: `http://${headers.host}/codex.tgz` } };
    const listing = {
      name: MANIFEST.name,
      'dist-tags': { latest: MANIFEST.version },
      versions: { [MANIFEST.version]: version, [ON_X64]: { ...version, version: ON_X64 } },
    };
    response.end(url.endsWith('.tgz') ? archive : JSON.stringify(listing));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cache = folderWith();
  const settings = {
    registry: `http://127.0.0.1:${server.address().port}`,
    cache: folderWith(),
    fetch_retries: '0',
    noproxy: '127.0.0.1',
    update_notifier: 'false',
  };
  for (const [name, value] of Object.entries(settings)) {
    vi.stubEnv(`NPM_CONFIG_${name.toUpperCase()}`, undefined);
    vi.stubEnv(`npm_config_${name}`, value);
  }
  vi.stubEnv('XDG_CACHE_HOME', cache);
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  onTestFinished(() => void vi.unstubAllEnvs());
  return { stop, cached: () => readdirSync(path.join(cache, 'ahe/agents')) };
}

const fetchCodex = (version: string) => agentBundleFor({ name: 'codex', version }).fetch({ arch: 'arm64' }, NEVER);

describe("a CLI's package", () => {
  it("comes from the user's registry once, and a failure says what to do and leaves nothing", async () => {
    const { stop, cached } = await useRegistry();
    const [folder, again] = await Promise.all([fetchCodex('1.2.3'), fetchCodex('1.2.3')]);
    expect(again).toBe(folder);
    expect(statSync(path.join(folder, 'vendor/arm/bin/codex')).mode & 0o777).toBe(0o755);
    expect(readdirSync(folder, { recursive: true }).join()).not.toContain('voice');

    const unknown = await fetchCodex('9.9.9').catch((error) => error);
    expect(unknown).toBeInstanceOf(InputError);
    expect(unknown.message).toMatch(/has no @openai\/codex@9.9.9-linux-arm64. Set agent.version/);

    stop();
    vi.stubEnv('npm_config_cache', folderWith());
    expect(await fetchCodex('1.2.3')).toBe(folder);
    const unreachable = await fetchCodex('1.2.4').catch((error) => error);
    expect(unreachable).toBeInstanceOf(InfrastructureError);
    expect(unreachable.message).toMatch(/ECONNREFUSED.*npm ping/);
    expect(cached()).toEqual([path.basename(folder)]);
  });

  it('is looked up for doctor, unless offline', async () => {
    await useRegistry();
    const look = (version, isOffline = false) => describeRelease({ name: 'codex', version }, isOffline, NEVER);
    expect(await look('1.2.3')).toMatch(/^codex 1.2.3 can be installed; ahe is tested with \d/);
    await expect(look('9.9.9')).rejects.toThrow(/has no @openai\/codex@9.9.9-linux-\w+. Set agent.version/);
    expect(await look('9.9.9', true)).toContain('was not looked up');
  });
});
