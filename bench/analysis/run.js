// `ahe analyze --no-model` on scripted traces, against a bare read and parse. Run with `npm run bench:analysis`.
import { deepStrictEqual } from 'node:assert';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import path from 'node:path';
import { CHARS_PER_TOKEN, writeJob } from './job.js';
import { writeSessions } from './sessions.js';

const SIZES = [
  { traces: 180, tokens: 10e6, repeats: 7 },
  { traces: 1800, tokens: 100e6, repeats: 3 },
];
const here = import.meta.dirname;
const cli = path.join(here, '../../dist/cli/main.js');
const scratch = mkdtempSync(path.join(tmpdir(), 'ahe-bench-'));
const [job, out] = [path.join(scratch, 'job'), path.join(scratch, 'out')];

function measure(...args) {
  const options = { cwd: scratch, env: { PATH: process.env.PATH }, stdio: ['ignore', 'ignore', 'pipe', 'pipe'] };
  const start = performance.now();
  const { status, output } = spawnSync(process.execPath, ['--require', path.join(here, 'usage.cjs'), ...args], options);
  const wall = performance.now() - start;
  if (status !== 0) throw new Error(`${args.join(' ')} exited with ${status}: ${output[2]}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(output[3]);
  return { wall, cpu: (userCPUTime + systemCPUTime) / 1000, mb: maxRSS / 1024 };
}

function medians(samples) {
  const median = (key) => samples.map((sample) => sample[key]).sort((a, b) => a - b)[samples.length >> 1];
  return { wall: median('wall'), cpu: median('cpu'), mb: median('mb') };
}

/** A quick analysis counts only if it read every step and found every fault. */
function checkAnalysis({ steps, planted }) {
  const trials = JSON.parse(readFileSync(path.join(out, 'analysis.json'), 'utf8')).tasks.flatMap(
    (task) => task.rollouts,
  );
  const having = (kind) => trials.filter(({ findings }) => findings.some((each) => each.kind === kind)).length;
  deepStrictEqual(Object.fromEntries(Object.keys(planted).map((kind) => [kind, having(kind)])), planted);
  deepStrictEqual(
    trials.reduce((sum, each) => sum + each.steps, 0),
    steps,
  );
}

function compare({ traces, tokens, repeats }) {
  rmSync(job, { recursive: true, force: true });
  const held = writeJob(job, traces, tokens);
  const samples = { bare: [], ahe: [] };
  // Interleaved, so that a slow spell of the machine falls on both alike.
  for (let round = 0; round < repeats; round += 1) {
    rmSync(out, { recursive: true, force: true });
    samples.bare.push(measure(path.join(here, 'bare.cjs'), job));
    samples.ahe.push(measure(cli, 'analyze', job, '--no-model', '--out', out));
  }
  checkAnalysis(held);
  const result = { bare: medians(samples.bare), ahe: medians(samples.ahe) };
  const millions = (held.chars / CHARS_PER_TOKEN / 1e6).toFixed(1);
  console.log(`${traces} scripted traces, ${held.steps} steps, ${millions}M tokens; medians of ${repeats} runs`);
  for (const [name, { wall, cpu, mb }] of Object.entries(result))
    console.log(`  ${name.padEnd(4)} ${wall.toFixed(0)} ms, ${cpu.toFixed(0)} ms of CPU, ${mb.toFixed(0)} MB`);
  return result;
}

/** Each log is read twice: once to find the copies among them, and once to analyze it. */
function measureSessions(count) {
  rmSync(job, { recursive: true, force: true });
  const tokens = writeSessions(job, count);
  const result = measure(cli, 'analyze', job, '--no-model', '--out', out);
  const { tasks } = JSON.parse(readFileSync(path.join(out, 'analysis.json'), 'utf8'));
  deepStrictEqual(
    tasks.reduce((sum, { rollouts }) => sum + rollouts[0].usage.input_tokens, 0),
    tokens,
  );
  console.log(
    `${count} session logs, half of them forks: ${result.cpu.toFixed(0)} ms of CPU, ${result.mb.toFixed(0)} MB`,
  );
  return result;
}

try {
  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);
  const [small, large] = SIZES.map(compare);
  const [few, many] = [180, 1800].map(measureSessions);
  const rows = [
    ['10M tokens: time, against bare', small.ahe.wall / small.bare.wall, 5],
    ['10M tokens: CPU time, against bare', small.ahe.cpu / small.bare.cpu, 5],
    ['10M tokens: peak MB', small.ahe.mb, 300],
    ['100M tokens: CPU time, against 10M', large.ahe.cpu / small.ahe.cpu, 10],
    ['100M tokens: peak memory, against 10M', large.ahe.mb / small.ahe.mb, 1.5],
    ['1,800 session logs: peak memory, against 180', many.mb / few.mb, 1.5],
  ];
  for (const [what, value, target] of rows)
    console.log(`${value <= target ? 'met   ' : 'MISSED'} ${value.toFixed(2)} (target ${target})  ${what}`);
  if (rows.some(([, value, target]) => value > target)) process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true });
}
