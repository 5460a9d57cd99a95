// Times `ahe status` on a generated run of 500 tasks and 10 rounds. It has no trial folders, as status opens none.
import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const [TASKS, K, ROUNDS, CALLS, REPEATS] = [500, 2, 10, 30, 7];
const cli = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));
const project = mkdtempSync(path.join(tmpdir(), 'ahe-bench-'));
const dir = path.join(project, 'runs', 'large');
const log = path.join(dir, 'events.jsonl');
const tasks = Array.from({ length: TASKS }, (_, index) => `task-${index}`);
const byTask = (value) => Object.fromEntries(tasks.map((task) => [task, value]));

function generate() {
  mkdirSync(dir, { recursive: true });
  let now = Date.UTC(2026, 0, 1);
  const line = (event) => {
    now += 250;
    return `${JSON.stringify({ format_version: 1, time: new Date(now), ...event })}\n`;
  };
  const rounds = Array.from({ length: ROUNDS }, (_, index) => {
    const harness = `harness${index}`;
    const lines = [line({ type: 'batch_started', label: harness, trials: TASKS * K, stored: 0, stored_passes: 0 })];
    for (let trial = 0; trial < TASKS * K; trial += 1) {
      for (let call = 1; call <= CALLS; call += 1) {
        const tokens = { input_tokens: 1000 * call + trial, cached_tokens: 900 * call, output_tokens: 200 + call };
        const usage = { ...tokens, cost_usd: tokens.input_tokens / 3e6, estimated: false };
        lines.push(line({ type: 'usage', role: 'agent', usage }));
      }
      const n = 1 + Math.floor(trial / TASKS);
      lines.push(line({ type: 'trial_finished', harness, task: tasks[trial % TASKS], n, status: 'pass' }));
    }
    appendFileSync(log, lines.join(''));
    const pool = byTask({ passes: K, failures: 0, errors: 0 });
    const score = { passes: TASKS * K, trials: TASKS * K };
    return { iteration: index + 1, base: harness, score, note: '', pool, last_pool: pool, result: harness };
  });
  const inputs = { agent: 'ahe', tasks: byTask('0'.repeat(64)), sandbox: 'docker', k: K };
  const head = { format_version: 1, kind: 'evolve', created_at: new Date(now), status: 'unfinished', seed: 'harness0' };
  writeFileSync(
    path.join(dir, 'run.json'),
    JSON.stringify({ ...head, inputs, workspace: '.', iterations: ROUNDS, rounds }),
  );
}

try {
  generate();
  const times = Array.from({ length: REPEATS }, () => {
    const start = performance.now();
    const { trials } = JSON.parse(execFileSync(process.execPath, [cli, 'status', '--json'], { cwd: project, env: {} }));
    if (trials !== TASKS * K * ROUNDS) throw new Error(`status counted ${trials} trials`);
    return Math.round(performance.now() - start);
  }).sort((a, b) => a - b);
  console.log(`${cpus()[0].model}, a log of ${Math.round(statSync(log).size / 1e6)} MB`);
  console.log(`ahe status: median ${times[REPEATS >> 1]} ms, from ${times[0]} to ${times.at(-1)}; the target is 2000`);
} finally {
  rmSync(project, { recursive: true });
}
