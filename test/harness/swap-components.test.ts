import { expect, test } from 'vitest';
import { readHarness } from '../../src/harness/load/load.js';
import { changedFiles } from '../../src/harness/snapshot.js';
import { type ComponentGroup, withComponentsFrom } from '../../src/harness/swap-components.js';

function harnessOf(files: Record<string, string>) {
  const all = { 'systemprompt.md': 'Work.', 'code_agent.yaml': 'name: agent\n', ...files };
  return readHarness(new Map(Object.entries(all).map(([file, text]) => [file, Buffer.from(text)])));
}

const target = harnessOf({ 'lib/fact.ts': 'old', 'README.md': 'old' });
const source = harnessOf({
  'systemprompt.md': 'Work well.',
  'lib/fact.ts': 'new',
  'README.md': 'new',
  'middleware/tutor.ts': "import hints from '../data/hints.json';",
  'data/hints.json': '[]',
});

test.each<[ComponentGroup, string[]]>([
  ['system_rules', ['systemprompt.md']],
  ['middleware', ['data/hints.json', 'middleware/tutor.ts']],
  ['helpers', ['data/hints.json', 'lib/fact.ts']],
])('%s brings %j', (part, files) => {
  expect(changedFiles(target.files, withComponentsFrom(part, source, target))).toEqual(files);
});
