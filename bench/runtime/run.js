// What a step of a long trial costs ahe in CPU. Run with `npm run bench:runtime`, or add `-- TEXT` for matching cases.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import path from 'node:path';
import { stringify } from 'yaml';
import { loadHarness } from '../../dist/agent/agent.js';
import { readSnapshot } from '../../dist/harness/snapshot.js';
import { openBackend } from '../../dist/sandbox/open.js';
import { measureTrial, STEPS } from './trial.js';

const REPEATS = 3;
const WINDOW = 50;
const TARGET_MS = 15;
const here = (file) => path.join(import.meta.dirname, file);

const STOCK = ['ahe:long-tool-output', 'ahe:context-compaction', 'ahe:loop-detection'];
const OWN = Object.fromEntries(
  ['protect-tests', 'take-stock'].map((name) => [name, readFileSync(here(`middleware/${name}.ts`))]),
);
const SIXTH = {
  'passes the model call on': 'wrapModelCall: (request, next) => next(request)',
  'reads ctx.messages': 'beforeModel(ctx) { ctx.state.last = ctx.messages.at(-1).role; }',
  'adds to request.messages': `wrapModelCall: (request, next) =>
    next({ ...request, messages: [...request.messages, { role: 'user', content: 'Be brief.' }] })`,
};
const CASES = [
  ...['chat', 'responses', 'anthropic'].map((api) => ({ name: `five middleware, ${api}`, api })),
  { name: 'no middleware', stock: [], own: {} },
  ...Object.entries(SIXTH).map(([what, hook]) => ({
    name: `a sixth that ${what}`,
    own: { ...OWN, sixth: `export default { ${hook} };` },
  })),
].filter(({ name }) => name.includes(process.argv[2] ?? ''));

async function harnessOf({ stock = STOCK, own = OWN }) {
  const files = new Map(await readSnapshot(here('../../workspace')));
  const imports = [...stock, ...Object.keys(own).map((name) => `middleware.${name}`)];
  const registration = stringify({ middlewares: imports.map((each) => ({ import: each })) });
  files.set('code_agent.yaml', Buffer.from(`${files.get('code_agent.yaml')}\n${registration}`));
  for (const [name, source] of Object.entries(own)) files.set(`middleware/${name}.ts`, Buffer.from(source));
  return loadHarness(files);
}

const mean = (steps, cost) => steps.reduce((sum, step) => sum + cost(step), 0) / steps.length;
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

function report(name, trials) {
  const figure = (from, to, cost) => median(trials.map(({ steps }) => mean(steps.slice(from, to), cost)));
  const earlyAndLate = (cost) => `${figure(0, WINDOW, cost).toFixed(1)} → ${figure(-WINDOW, STEPS, cost).toFixed(1)}`;
  const total = (step) => step.total;
  return {
    case: name,
    tokens: trials[0].tokens,
    'all steps': Number(figure(0, STEPS, total).toFixed(1)),
    'early → late': earlyAndLate(total),
    writing: earlyAndLate((step) => step.writing),
    'the rest': earlyAndLate((step) => step.total - step.writing),
    [`under ${TARGET_MS}`]: Math.max(figure(0, STEPS, total), figure(-WINDOW, STEPS, total)) < TARGET_MS,
  };
}

const server = fork(here('server.js'), [String(STEPS)], { execArgv: [] });
const [port] = await once(server, 'message');
const contextDir = mkdtempSync(path.join(tmpdir(), 'ahe-bench-'));
const backend = await openBackend('process', { hiddenPaths: [], warn() {} });
try {
  const environment = {
    name: 'bench',
    contextDir,
    contextHash: '',
    env: {},
    network: 'public',
    users: [],
    scripts: [],
  };
  const sandbox = await backend.start({ ...environment, buildTimeoutMs: 60_000 }, new AbortController().signal);
  const line = (n) => `const value${n} = lookUp(table, "key ${n}") ?? fallback(${n});\n`;
  const stdin = Array.from({ length: STEPS + 40 }, (_, n) => line(1000 + n)).join('');
  await sandbox.exec('cat > source.txt', { timeoutMs: 60_000, stdin });

  const run = async (each) => measureTrial(await harnessOf(each), { api: each.api ?? 'chat', port, sandbox });
  // Compiling makes the early steps of a process dear, which would hide any growth.
  const cold = report(`the first trial of a process: ${CASES[0].name}`, [await run(CASES[0])]);
  const trials = CASES.map(() => []);
  for (let round = 0; round < REPEATS; round += 1)
    for (const [index, each] of CASES.entries()) trials[index].push(await run(each));

  console.log(`Scripted model. ${cpus().length} × ${cpus()[0].model}, Node ${process.version}.`);
  console.log(`CPU ms a step, median of ${REPEATS} trials of ${STEPS} steps. Early and late are ${WINDOW} steps each.`);
  const rows = CASES.map(({ name }, index) => report(name, trials[index]));
  console.table([...rows, cold]);
  if (rows.some((row) => row.case.startsWith('five') && !row[`under ${TARGET_MS}`])) process.exitCode = 1;
} finally {
  await backend.close();
  server.disconnect();
  rmSync(contextDir, { recursive: true });
}
