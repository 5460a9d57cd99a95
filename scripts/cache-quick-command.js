// Runs a quick command on each of the given command lines, and then saves all that V8 has compiled of it.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { loadQuickCommand } from '../dist/cli/quick-start.js';

const [node, file, name, samples] = process.argv;
const { script, cacheUrl, run } = loadQuickCommand(name);
for (const sample of JSON.parse(samples)) {
  process.argv = [node, file, ...sample];
  setImmediate(run);
  await once(process, 'beforeExit');
}
writeFileSync(cacheUrl, script.createCachedData());
