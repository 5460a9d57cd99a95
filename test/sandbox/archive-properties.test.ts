import { existsSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LimitReached, SafeFolderWriter } from '../../src/sandbox/download/folder-writer.js';
import { runs } from '../support/faults.js';
import { folderWith } from './fixtures.js';

const LIMITS = { maxBytes: 20, maxEntries: 12 };

/** Without following links. */
function* entriesBelow(dir: string) {
  for (const entry of readdirSync(dir, { withFileTypes: true })) {
    const file = path.join(dir, entry.name);
    yield { file, entry };
    if (entry.isDirectory()) yield* entriesBelow(file);
  }
}

test('no archive writes outside its folder, leaves a link that leads there, or passes its limits', async () => {
  const scratch = realpathSync(folderWith());
  // Deep enough that a fault could climb no higher than the scratch folder.
  const root = path.join(scratch, ...Array(12).fill('up'), 'trial');
  const name = fc
    .tuple(fc.constantFrom('', '', '', `${scratch}/`), fc.array(fc.constantFrom('a', 'b', '..', '.'), { maxLength: 3 }))
    .map(([start, parts]) => start + parts.join('/'));
  const type = fc.constantFrom('file', 'directory', 'symlink', 'link', 'fifo');
  const archive = fc.array(fc.record({ name, type, linkname: name }), { minLength: 1, maxLength: 15, size: 'max' });

  const property = fc.asyncProperty(archive, async (entries) => {
    rmSync(path.join(scratch, 'up'), { recursive: true, force: true });
    const landing = new SafeFolderWriter(root, LIMITS);
    try {
      for (const entry of entries) await landing.add({ ...entry, content: [Buffer.from('12345')] });
    } catch (error) {
      expect(error).toBeInstanceOf(LimitReached);
    }
    await landing.finish();

    const found = [...entriesBelow(scratch)].filter(({ file }) => !`${root}/`.startsWith(`${file}/`));
    const places = found.map(({ file }) => (existsSync(file) ? realpathSync.native(file) : file));
    expect(places.filter((place) => !`${place}/`.startsWith(`${root}/`))).toEqual([]);
    expect(found.length).toBeLessThanOrEqual(LIMITS.maxEntries);
    expect(5 * found.filter(({ entry }) => entry.isFile()).length).toBeLessThanOrEqual(LIMITS.maxBytes);
  });
  await fc.assert(property, runs(100));
});
