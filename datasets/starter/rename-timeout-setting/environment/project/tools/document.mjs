import { writeFileSync } from 'node:fs';
import { declared, variableFor } from '../settings.mjs';

const rows = Object.entries(declared).map(
  ([name, setting]) => `| ${name} | ${variableFor(name)} | ${setting.default} | ${setting.unit} |\n`,
);
const page = `| Setting | Variable | Default | Unit |\n|---|---|---|---|\n${rows.join('')}`;
if (process.argv[2] === '--print') process.stdout.write(page);
else writeFileSync('SETTINGS.md', page);
