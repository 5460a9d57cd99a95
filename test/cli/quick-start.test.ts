import { execFileSync } from 'node:child_process';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { quickCommandOf } from '../../src/cli/quick-start.js';
import { assetPath } from '../../src/support/assets.js';

test.each([
  [[], 'help'],
  [['--help'], 'help'],
  [['-V'], 'help'],
  [['validate', '--help'], 'validate'],
  [['evolve', '--help'], undefined],
  [['--help', 'evolve'], undefined],
  [['help', 'validate'], undefined],
])('%j starts from the bundle %s', (args, bundle) => {
  expect(quickCommandOf(args)).toBe(bundle);
});

test.each(['help', 'validate'])('V8 accepts the compiled code that the build saved for %s', (name) => {
  const loader = JSON.stringify(pathToFileURL(assetPath('dist/cli/quick-start.js')));
  const program = `import(${loader}).then((m) => console.log(m.loadQuickCommand('${name}').script.cachedDataRejected))`;
  expect(execFileSync(process.execPath, ['-e', program], { encoding: 'utf8', env: {} })).toBe('false\n');
});
