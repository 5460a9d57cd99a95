import { loadSettings } from './settings.mjs';

const settings = loadSettings(process.argv[2]);
for (const phase of ['connect', 'read', 'idle']) {
  console.log(phase, (settings[`${phase}Timeout`] ?? 60) * 1000);
}
