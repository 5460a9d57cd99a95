import { existsSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import path from 'node:path';
import { pack } from 'tar-stream';
import { beforeAll, describe, expect, it } from 'vitest';
import { type DownloadOptions, download } from '../../../src/sandbox/download/download.js';
import { type Sandbox, SandboxError } from '../../../src/sandbox/sandbox.js';
import { availableBackends } from '../../support/engines.js';
import { dockerfile, environmentOf, folderWith, NEVER, output, useBackend } from '../fixtures.js';

const listing = (folder: string) => (readdirSync(folder, { recursive: true }) as string[]).sort();
const TREE = `mkdir -p out/deep out/empty out/cache; cd out; printf 'a\\377' > 'deep/é *.bin'; echo : > run; chmod 4755 run
  : > .none; touch cache/x deep/x.pyc; ln run twin; ln -s ../run deep/near; ln -s /etc far; mkfifo pipe`;

async function copy(sandbox: Pick<Sandbox, 'spawn' | 'paths'>, source: string, options: DownloadOptions = {}) {
  const around = folderWith();
  const folder = path.join(around, 'copy');
  return { ...(await download(sandbox, source, folder, options)), around, folder };
}

describe.each(availableBackends())('download from a %s sandbox', (name) => {
  const { backend, start } = useBackend(name);
  let sandbox: Sandbox;
  beforeAll(async () => {
    sandbox = await backend().start(environmentOf(), NEVER);
    await output(sandbox, TREE);
  });

  async function expectTree(from: Sandbox, links: string[]) {
    const { folder, ...result } = await copy(from, 'out', { exclude: ['*.pyc', 'cache'] });
    expect(result).toMatchObject({ found: 'folder', cutShort: undefined, bytes: 6, skipped: 3 - links.length });
    expect(listing(folder)).toEqual(['.none', 'deep', ...links, 'deep/é *.bin', 'empty', 'run', 'twin']);
    expect([...readFileSync(path.join(folder, 'deep/é *.bin'))]).toEqual([97, 255]);
    expect(statSync(path.join(folder, 'run')).mode & 0o7100).toBe(0o100);
    const file = await copy(from, 'out/deep/near');
    expect([file.found, readFileSync(path.join(file.folder, 'near'), 'utf8')]).toEqual(['file', ':\n']);
  }

  it('copies a folder or a file, less what is excluded or unsafe', () => expectTree(sandbox, ['deep/near']));

  it.runIf(name === 'docker')('copies from an image that has no tar', async () => {
    const bare = await start(environmentOf(dockerfile('RUN rm "$(command -v tar)"')));
    await output(bare, TREE);
    await expectTree(bare, []);
  });

  it('says that a path is absent', async () => {
    const { found, folder } = await copy(sandbox, 'absent');
    expect([found, existsSync(folder)]).toEqual([undefined, false]);
  });

  it('stops at its limits, and leaves no part of a file', async () => {
    await output(sandbox, 'mkdir big; dd if=/dev/zero of=big/sparse bs=1 count=1 seek=50000000000');
    const large = await copy(sandbox, 'big', { maxBytes: 2 ** 20, maxEntries: 9 });
    expect([large.cutShort, listing(large.folder)]).toEqual(['it is larger than 1 MB', []]);
    expect((await copy(sandbox, 'out', { maxEntries: 3 })).cutShort).toContain('more than 3 files');
  });

  describe.runIf(name === 'process')('whose tar misbehaves', () => {
    const answering = (command: string) => ({
      paths: sandbox.paths,
      spawn: (_: string, options) => sandbox.spawn(command, options),
    });

    it('writes nothing outside the folder', async () => {
      const archive = pack();
      const link = (name, linkname, type = 'symlink') => archive.entry({ name, linkname, type });
      const outside = folderWith({ secret: 'secret' });
      archive.entry({ name: '../climbed' }, 'x');
      archive.entry({ name: `${outside}/absolute` }, 'x');
      link('through', outside);
      archive.entry({ name: 'through/file' }, 'x');
      link('a/up', '..');
      link('a/twice', 'up/..');
      link('a/up-and-out', '../..');
      link('hard', `../../${path.basename(outside)}/secret`, 'link');
      archive.entry({ name: 'device', type: 'character-device' });
      archive.entry({ name: 'x'.repeat(300) }, 'x');
      archive.finalize();
      const chunks = [];
      for await (const chunk of archive) chunks.push(chunk);
      const encoded = Buffer.concat(chunks).toString('base64');
      const { around, folder, skipped } = await copy(answering(`echo ${encoded} | base64 -d`), '.');
      expect([readdirSync(around), listing(outside)]).toEqual([['copy'], ['secret']]);
      expect([readdirSync(folder), readdirSync(`${folder}/a`)]).toEqual([['a', 'through'], ['up']]);
      expect([readlinkSync(`${folder}/a/up`), skipped]).toEqual(['..', 8]);
    });

    it('ends at nonsense, at the deadline and on an abort', async () => {
      expect((await copy(answering('seq 1000; sleep 600'), '.')).cutShort).toContain('garbled');
      expect((await copy(answering('sleep 600'), '.', { timeoutMs: 50 })).cutShort).toContain('took more than');
      await expect(copy(answering('sleep 600'), '.', { signal: AbortSignal.timeout(50) })).rejects.toThrow(/timeout/);
    });

    it('fails if the sandbox goes', async () => {
      const doomed = await start();
      const spawn = (_: string, options) => doomed.spawn('sleep 600', options).finally(() => void doomed.stop());
      await expect(copy({ paths: doomed.paths, spawn }, '.')).rejects.toThrow(SandboxError);
    });
  });
});
