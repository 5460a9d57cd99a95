import assert from 'node:assert/strict';
import { output, read, readJson, same } from './support.mjs';

function expectPlan(what, args, variables, [connect, wait, idle]) {
  const plan = output('node', ['plan.mjs', ...args], { env: { ...process.env, ...variables } });
  same(plan, `connect ${connect}\nread ${wait}\nidle ${idle}\n`, `wrong plan for ${what}`);
}

same(readJson('settings.json').readTimeoutMs?.default, 30000, 'wrong default for readTimeoutMs in settings.json');
expectPlan('the defaults', [], {}, [5000, 30000, 90000]);
expectPlan('profile fast', ['fast'], {}, [1000, 2500, 90000]);
expectPlan('profile archive', ['archive'], {}, [5000, 600000, 900000]);
expectPlan('FETCHER_READ_TIMEOUT_MS=750', ['fast'], { FETCHER_READ_TIMEOUT_MS: '750' }, [1000, 750, 90000]);
expectPlan('the old variable, which should be ignored', [], { FETCHER_READ_TIMEOUT: '7' }, [5000, 30000, 90000]);
const nightly = Object.fromEntries(read('deploy/nightly.vars').trim().split('\n').map((line) => line.split('=')));
expectPlan('deploy/nightly.vars', [], nightly, [20000, 45000, 90000]);

for (const file of ['settings.json', 'SETTINGS.md', 'profiles/fast.json', 'profiles/archive.json', 'deploy/nightly.vars']) {
  assert.doesNotMatch(read(file), /\breadTimeout\b|READ_TIMEOUT\b/, `${file} still has the old name`);
}
assert.match(
  read('SETTINGS.md'),
  /readTimeoutMs \| FETCHER_READ_TIMEOUT_MS \| 30000 \| (ms|millisecond)/i,
  'SETTINGS.md should list readTimeoutMs with its variable, a default of 30000 and milliseconds as its unit',
);
