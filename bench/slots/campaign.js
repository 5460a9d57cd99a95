// Runs one round of `ahe evolve` on generated tasks, and gathers when each thing happened, in epoch milliseconds.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import Docker from 'dockerode';
import { callTool, serveScript, textsOf } from '../../dist/demo/scripted-model.js';
import { drawNormal, seededRandom } from '../../dist/verdict/effects/random.js';

const root = path.join(import.meta.dirname, '../..');
const RULE = 'Read the notes first.';
/** Of the logarithm of a task's duration, and of one trial's around its task's. */
const [TASK_SPREAD, TRIAL_SPREAD] = [1.1, 0.15];

/** Log-normal durations. A third of the tasks fail until the rule is added, and a quarter have a slow image. */
function drawTasks({ tasks, seed, median, build }) {
  const random = seededRandom(seed);
  return Array.from({ length: tasks }, (_, index) => {
    const ms = 1000 * median * Math.exp(TASK_SPREAD * drawNormal(random));
    return {
      name: `task-${String(index).padStart(3, '0')}`,
      delays: Array.from({ length: 16 }, () => ms * Math.exp(TRIAL_SPREAD * drawNormal(random))),
      needsRule: index % 3 === 1,
      buildSeconds: index % 4 === 0 ? (build * (0.5 + random())).toFixed(2) : undefined,
    };
  });
}

/** No task declares how long it takes. A slow build stamps its image, and `nonce` keeps the engine's cache out of it. */
function writeProject(dir, tasks, image, nonce) {
  cpSync(path.join(root, 'workspace'), path.join(dir, 'workspace'), { recursive: true });
  for (const { name, buildSeconds } of tasks) {
    const stamped = `RUN echo ${name} built $(date +%s%3N; sleep ${buildSeconds}; date +%s%3N) > stamp\n`;
    const files = {
      'task.toml': '',
      'instruction.md': `Solve ${name}.`,
      'environment/Dockerfile': `FROM ${image}\nLABEL ahe.bench=${nonce}\nWORKDIR /app\n${buildSeconds ? stamped : ''}`,
      'tests/test.sh': `#!/bin/bash\ngrep -c right answer > "\${AHE_LOGS:-/logs}/verifier/reward.txt"\n`,
    };
    for (const [file, content] of Object.entries(files)) {
      const target = path.join(dir, 'tasks', name, file);
      mkdirSync(path.dirname(target), { recursive: true });
      writeFileSync(target, content);
    }
  }
}

/** All three agents. It notes the builds' stamps and the diagnoses in `seen`. */
function scriptFor(tasks, digestSeconds, seen) {
  const failing = tasks.filter(({ needsRule }) => needsRule).map(({ name }) => name);
  const advice = { component: 'system_rules', suggestion: 'Add a rule.' };
  const taskIn = (opening) => tasks.find(({ name }) => opening.includes(name));

  async function code(request, opening) {
    const task = taskIn(opening);
    const [output] = textsOf(request, 'tool');
    if (output !== undefined) {
      const [, start, end] = /built (\d+) (\d+)/.exec(output) ?? [];
      if (end) seen.builds.set(task.name, { start: Number(start), end: Number(end) });
      return { content: 'Done.' };
    }
    task.delays.push(task.delays.shift());
    await setTimeout(task.delays[0]);
    const isRight = !task.needsRule || textsOf(request, 'system').join().includes(RULE);
    return callTool('run_shell_command', { command: `cat stamp; echo ${isRight ? 'right' : 'wrong'} > answer` });
  }

  async function diagnose(opening) {
    const start = Date.now();
    await setTimeout(digestSeconds * 1000);
    seen.digests.push({ task: taskIn(opening).name, start, end: Date.now() });
    const link = `${/^(trace:\/\/\S+): fail/m.exec(opening)[1]}#step=3`;
    const evidence = [{ link, quote: 'echo wrong', observation: 'It wrote the wrong answer.' }];
    return callTool('submit_diagnosis', {
      summary: 'Wrong answer.',
      root_cause: 'It lacks a rule.',
      evidence,
      ...advice,
    });
  }

  const improve = (opening) => [
    callTool('replace', {
      path: 'workspace/systemprompt.md',
      old_string: 'Today is',
      new_string: `${RULE}\n\nToday is`,
    }),
    callTool('record_change', {
      component: 'system_rules',
      summary: RULE,
      failure_evidence: `See ${/trace:\/\/[\w/.-]+#step=\d+/.exec(opening)}`,
      root_cause: 'It lacks a rule.',
      targeted_fix: 'Add it.',
      predicted_impact: { expected_fixes: failing, at_risk_regressions: [] },
    }),
    callTool('complete_task', { summary: 'Added a rule.' }),
  ];

  return (request) => {
    const [opening] = textsOf(request, 'user');
    const offers = (name) => request.tools?.some((tool) => tool.function.name === name);
    if (offers('record_change')) return improve(opening)[textsOf(request, 'assistant').length];
    if (offers('submit_diagnosis')) return diagnose(opening);
    if (!offers('submit_patterns')) return code(request, opening);
    const pattern = { title: 'Lacks a rule', explanation: 'It was never told.', tasks: failing, ...advice };
    return callTool('submit_patterns', { patterns: [pattern] });
  };
}

function readRun(dir) {
  const trials = readdirSync(dir, { recursive: true })
    .filter((file) => /^(trials|final)\/.*\/result\.json$/.test(file))
    .map((file) => JSON.parse(readFileSync(path.join(dir, file), 'utf8')))
    .map(({ task, status, reason, started_at, duration_sec }) => {
      if (status === 'error') throw new Error(`A trial of ${task} ended in an error: ${reason}`);
      return { task, start: Date.parse(started_at), end: Date.parse(started_at) + duration_sec * 1000 };
    });
  const events = readFileSync(path.join(dir, 'events.jsonl'), 'utf8').trim().split('\n').map(JSON.parse);
  const batchStarts = events.filter(({ type }) => type === 'batch_started').map(({ time }) => Date.parse(time));
  return { trials, batchStarts };
}

export async function runCampaign(options) {
  const { sandbox, slots, k, policy, image, digest, cli = path.join(root, 'dist/cli/main.js') } = options;
  const dir = mkdtempSync(path.join(tmpdir(), 'ahe-bench-'));
  const nonce = randomUUID();
  const tasks = drawTasks(options);
  const seen = { builds: new Map(), digests: [] };
  const server = await serveScript(scriptFor(tasks, digest, seen));
  try {
    writeProject(dir, tasks, image, nonce);
    const flags = { run: 'bench', dataset: 'tasks', iterations: 1, holdout: 0, concurrency: slots, sandbox, policy };
    const args = Object.entries(flags).flatMap(([name, value]) => [`--${name}`, String(value)]);
    const { PATH, DOCKER_HOST } = process.env;
    const env = { PATH, DOCKER_HOST, HOME: dir, OPENAI_BASE_URL: server.baseUrl, LLM_MODEL: 'scripted' };
    const start = Date.now();
    const child = spawn(process.execPath, [cli, 'evolve', ...args, '-k', String(k), '--skip-check', '--no-adopt'], {
      cwd: dir,
      env,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
    const end = Date.now();
    if (code !== 0) throw new Error(`ahe evolve exited with ${code}:\n${stderr}`);
    const failing = tasks.filter(({ needsRule }) => needsRule).length;
    if (seen.digests.length !== failing) throw new Error(`${seen.digests.length} diagnoses of ${failing} failed tasks`);
    return { start, end, ...seen, ...readRun(path.join(dir, 'runs/bench')) };
  } finally {
    server.close();
    rmSync(dir, { recursive: true });
    if (sandbox === 'docker')
      await new Docker().pruneImages({ filters: { dangling: ['false'], label: [`ahe.bench=${nonce}`] } });
  }
}
