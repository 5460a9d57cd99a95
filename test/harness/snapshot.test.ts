import { readdirSync, readFileSync, symlinkSync, truncateSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  applySnapshot,
  changedFiles,
  harnessId,
  MAX_HARNESS_MEGABYTES,
  readSnapshot,
  refuseModelKeys,
} from '../../src/harness/snapshot.js';
import { folderWith } from '../sandbox/fixtures.js';
import { snapshotOf, textsOf } from './fixtures.js';

const trees = fc
  .dictionary(fc.constantFrom('a', 'a/b', 'a/c/d', 'ab', 'é f.md'), fc.constantFrom('', 'b', 'x\n', 'x\r\n'))
  .filter((tree) => !('a' in tree && ('a/b' in tree || 'a/c/d' in tree)));

describe('readSnapshot', () => {
  test('leaves out history, manifests, keys and caches', async () => {
    const kept = { 'systemprompt.md': 'a', '.cursorrules': 'b', 'tools/manifests/x.ts': 'c' };
    const others = ['.git/HEAD', 'manifests/1.json', '.env', 'tools/.env.local', 'node_modules/a/b.js', '.DS_Store'];
    const folder = folderWith({ ...kept, ...Object.fromEntries(others.map((file) => [file, 'x'])) });
    expect(textsOf(await readSnapshot(folder))).toEqual(kept);
  });

  test('refuses a link, which could lead out of the workspace', async () => {
    const folder = folderWith();
    symlinkSync(path.join(folderWith({ private: 'x' }), 'private'), path.join(folder, 'MEMORY.md'));
    await expect(readSnapshot(folder)).rejects.toThrow(/MEMORY.md is a symbolic link. Replace it/);
  });

  test.for(['gone', 'file'])('refuses a path that is no folder: %s', async (name) => {
    await expect(readSnapshot(path.join(folderWith({ file: '' }), name))).rejects.toThrow(
      /not a folder. Pass --workspace/,
    );
  });

  test('refuses a folder too large to be a harness', async () => {
    const folder = folderWith({ big: '' });
    truncateSync(path.join(folder, 'big'), MAX_HARNESS_MEGABYTES * 2 ** 20 + 1);
    await expect(readSnapshot(folder)).rejects.toThrow(/Keep only the harness/);
  });
});

describe('harnessId', () => {
  test('is stable, since stored trials are filed under it', () => {
    expect(harnessId(snapshotOf({ 'systemprompt.md': 'Work.\n', 'tools/a.ts': '' }))).toBe('7de5c9d2dd9f');
  });

  test('is the same exactly when no path has changed, in whatever order files were added', () => {
    const property = fc.property(trees, trees, (one, other) => {
      const [a, b] = [snapshotOf(one), snapshotOf(other)];
      expect(harnessId(new Map([...a].reverse()))).toBe(harnessId(a));
      expect(harnessId(a) === harnessId(b)).toBe(changedFiles(a, b).length === 0);
    });
    fc.assert(property, {
      seed: 1,
      numRuns: 500,
      examples: [
        [{ a: 'b' }, { ab: '' }],
        [{ a: '' }, {}],
      ],
    });
  });
});

describe('applySnapshot', () => {
  test('turns any tree into any other', async () => {
    const property = fc.asyncProperty(trees, trees, async (from, to) => {
      const folder = folderWith(from);
      await applySnapshot(folder, snapshotOf(from), snapshotOf(to));
      expect(await readSnapshot(folder)).toEqual(snapshotOf(to));
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  test('removes emptied folders, and leaves what is not harness alone', async () => {
    const folder = folderWith({ 'tools/deep/a.ts': 'a', 'manifests/1.json': '{}' });
    await applySnapshot(folder, await readSnapshot(folder), snapshotOf({}));
    expect(readdirSync(folder)).toEqual(['manifests']);
    expect(readFileSync(path.join(folder, 'manifests/1.json'), 'utf8')).toBe('{}');
  });
});

test('a workspace that holds the model key is refused, without showing the key', () => {
  const files = snapshotOf({ 'a.md': 'clean', 'MEMORY.md': 'use sk-secret-1234' });
  expect(() => refuseModelKeys(files, ['sk-secret-1234'], 'ws')).toThrow(
    /^ws\/MEMORY.md holds your model key(?!.*sk-)/,
  );
  expect(() => refuseModelKeys(files, ['sk-another-key'], 'ws')).not.toThrow();
});
