// Builds what src/cli/quick-start.ts loads.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { build } from 'esbuild';
import { FOR_NODE, INSTALLED } from './bundling.js';

/** What these files import on demand is other commands, sandboxes, agents, progress and the exporter of spans. */
const LOADS_OTHER_WORK = /\/src\/(cli\/commands\/.*|cli\/invocation|.*\/registry|telemetry\/telemetry)\.ts$/;

const scratch = mkdtempSync(path.join(tmpdir(), 'ahe-build-'));
/** A project with one of each thing that most projects for an agent CLI have. */
const PROJECT = {
  'CLAUDE.md':
    '# Rules\n\n- Read `src/a.js` and [this](package.json), then run `npm test`.\n\n```bash\nnpm test\n```\n',
  'package.json': '{ "scripts": { "test": "node --test" } }',
  'src/a.js': '',
  '.claude/skills/a/SKILL.md': '---\nname: a\ndescription: A skill.\n---\nDo it.\n',
  '.claude/settings.json':
    '{ "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": "node src/a.js" }] }] } }',
};
for (const [file, text] of Object.entries(PROJECT)) {
  mkdirSync(path.dirname(path.join(scratch, file)), { recursive: true });
  writeFileSync(path.join(scratch, file), text);
}

/** V8 compiles a function when it is first called, so the cache is taken after these command lines have run. */
const SAMPLES = {
  help: [['--help']],
  validate: [
    ['validate', 'workspace'],
    ['validate', scratch],
  ],
};

for (const [name, samples] of Object.entries(SAMPLES)) {
  const leaveOut = ({ path: wanted, kind, importer }) =>
    kind === 'dynamic-import' && (name === 'help' || (LOADS_OTHER_WORK.test(importer) && wanted !== `./${name}.js`))
      ? { external: true }
      : null;
  await build({
    ...FOR_NODE,
    entryPoints: ['src/cli/cli.ts'],
    outfile: `dist/chunks/${name}.cjs`,
    external: INSTALLED,
    minifyWhitespace: true,
    banner: { js: "(function (require, moduleUrl) { 'use strict';" },
    footer: { js: '})' },
    define: { 'import.meta.url': 'moduleUrl', __filename: 'moduleUrl' },
    supported: { 'dynamic-import': false },
    plugins: [{ name: 'one-command', setup: ({ onResolve }) => onResolve({ filter: /^\./ }, leaveOut) }],
  });
  writeFileSync(`dist/chunks/${name}.cjs.cache`, '');
  const node = (...args) =>
    execFileSync(process.execPath, args, { env: { PATH: process.env.PATH, XDG_CACHE_HOME: scratch } });
  // The first check of a module starts the isolate. That changes V8's flags, and so would void the cache.
  node('dist/cli/main.js', ...samples[0]);
  node('scripts/cache-quick-command.js', name, JSON.stringify(samples));
}
rmSync(scratch, { recursive: true });
