import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';
import { run } from './support.mjs';

const { stdout, stderr } = run('node', [fileURLToPath(new URL('cases.mjs', import.meta.url))]);
assert.ok(stdout.endsWith('all cases passed\n'), `${stdout}${stderr}`.slice(0, 1500) || 'a get never settled');
