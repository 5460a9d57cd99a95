import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { roundName } from '../../src/run/state.js';
import { slugOf } from '../../src/support/files/slug.js';

export interface Design {
  tasks?: string[];
  rounds?: number;
  /** Of the first task's traces. The others have `usualSteps`. */
  steps?: number;
  usualSteps?: number;
  /** Goes into every field of free text. */
  text?: string;
  output?: (step: number) => string;
}

export const harnessAfter = (round: number) => `aaaaaaaaaa${String(round).padStart(2, '0')}`;
const USAGE = { input_tokens: 90_000, cached_tokens: 60_000, output_tokens: 4000, cost_usd: null, estimated: false };

export function put(dir: string, file: string, content: unknown): void {
  mkdirSync(path.dirname(path.join(dir, file)), { recursive: true });
  writeFileSync(path.join(dir, file), typeof content === 'string' ? content : JSON.stringify(content));
}

/** A made-up run with k = 2. The first task's first trial fails and its second passes; they part at step 4. */
export function writeSampleRun(dir: string, design: Design = {}) {
  const { tasks = ['alpha', 'beta', 'gamma'], rounds = 1, steps = 12, usualSteps = 6, text = '' } = design;
  const [first = '', ...others] = tasks;
  const statusOf = (round: number, index: number, n: number) => {
    if (index === 0) return round === 0 && n === 1 ? 'fail' : 'pass';
    if (index % 50 === 2 && n === 2) return 'error';
    return (index * 37 + n * 11) % 100 < 45 + 5 * round ? 'pass' : 'fail';
  };
  const putTrial = (store: string, harness: string, task: string, n: number, status: string) => {
    const folder = `${store}/${harness}/${slugOf(task)}/${n}`;
    put(dir, `${folder}/result.json`, {
      ...{ format_version: 1, harness, task, task_checksum: 'c', n, status, steps, usage: USAGE, duration_sec: 60 },
      ...{ reward: status === 'error' ? null : Number(status === 'pass'), started_at: '2026-01-01T00:00:00Z' },
      reason: status === 'pass' ? undefined : `the verifier gave a reward of 0 ${text}`,
    });
    put(dir, `${folder}/verifier/test-stdout.txt`, `${store} verifier: ${status} ${text}`);
    put(dir, `${folder}/agent/trajectory.json`, trajectoryOf(status, task === first ? steps : usualSteps, design));
  };
  for (let round = 0; round <= rounds; round += 1) {
    for (const [index, task] of tasks.entries())
      for (const n of [1, 2]) putTrial('trials', harnessAfter(round), task, n, statusOf(round, index, n));
  }
  for (const round of [0, rounds]) {
    for (const task of tasks.slice(0, 40))
      for (const n of [1, 2]) putTrial('final', harnessAfter(round), task, n, round > 0 ? 'pass' : 'fail');
  }

  const link = (task: string, n: number, step?: number) =>
    `trace://${harnessAfter(0)}/${slugOf(task)}/${n}${step ? `#step=${step}` : ''}`;
  const evidence = link(first, 1, steps - 2);
  const checksums = (names: string[]) => Object.fromEntries(names.map((name) => [name, 'c']));
  const state = {
    ...{
      format_version: 1,
      kind: 'evolve',
      created_at: '2026-01-01T00:00:00Z',
      status: 'finished',
      stop: 'iterations',
    },
    ...{ seed: harnessAfter(0), workspace: '.', iterations: rounds },
    inputs: {
      ...{ agent: 'ahe', sandbox: 'docker', k: 2, policy: 'measured', model: { name: 'scripted' } },
      // The same names on both sides, so that links to the two would collide if they could.
      ...{ tasks: checksums(tasks), held_out: checksums(tasks.slice(0, 40)) },
    },
    rounds: Array.from({ length: rounds }, (_, index) => ({
      ...{ iteration: index + 1, base: harnessAfter(index), result: harnessAfter(index + 1) },
      ...{ score: { passes: 1, trials: 2 }, note: `One change. ${text}` },
      manifest: {
        ...{ manifest_version: '1.0', harness_spec_version: '1.0', iteration: index + 1, timestamp: '2026-01-01' },
        ...{
          author: 'test',
          verification: { status: 'verified' },
          changes: [changeOf(index + 1, first, evidence, text)],
        },
      },
    })),
  };
  put(dir, 'run.json', state);
  put(
    dir,
    'events.jsonl',
    `${JSON.stringify({ type: 'usage', time: state.created_at, role: 'agent', usage: USAGE })}\n`,
  );

  const advice = { component: 'middleware', suggestion: `Run the tests before finishing. ${text}` };
  const analysis = {
    ...{ format_version: 1, iteration: 1, model: 'scripted', former_patterns: [], damaged: [] },
    patterns: [
      {
        ...{ id: 'p1', origin: 'model', title: `Finishes without testing ${text}`, ...advice, since: 1 },
        explanation: `The agent trusts its first fix. ${text}`,
        ...{ tasks: [first, ...others.filter((_, index) => index % 5 === 0)], evidence: [evidence] },
      },
    ],
    tasks: tasks.map((task, index) => ({
      ...{
        task,
        slug: slugOf(task),
        outcome: 'mixed',
        parting: { failing: link(task, 1, 4), passing: link(task, 2, 4) },
      },
      rollouts: [1, 2].map((n) => ({
        ...{
          link: link(task, n),
          status: statusOf(0, index, n),
          steps,
          usage: USAGE,
          assertions: [`expected 3 ${text}`],
        },
        findings: [
          { kind: 'ignored_error', step: 5, detail: `It goes on after an error. ${text}`, quote: `exit 1 ${text}` },
        ],
      })),
      diagnosis: {
        ...{ summary: `It never runs the tests. ${text}`, root_cause: `Nothing asks it to. ${text}`, ...advice },
        evidence: [{ link: link(task, 1, 4), quote: `make fail ${text}`, observation: `It builds only. ${text}` }],
      },
    })),
  };
  put(dir, 'iteration_001/analysis/analysis.json', analysis);
  return { state, analysis, evidence, link, putTrial };
}

/**
 * The sample as a run of mixtures, whose rounds but the last end with the seed. In each round, each of `perRound`
 * mixtures has a trial of a few tasks. The changes are in turn kept, refuted after being kept, never fired, and open.
 */
export function writeMixedRun(dir: string, design: Design & { perRound?: number } = {}) {
  const { tasks = ['alpha', 'beta', 'gamma'], rounds = 4, perRound = 2 } = design;
  const sample = writeSampleRun(dir, { ...design, rounds });
  const effectOf = (estimate: number, chance_of_helping: number) => ({
    score: { estimate, low: estimate - 0.05, high: estimate + 0.05, scope: 'unseen_tasks' },
    cost: { estimate: 0.02, low: -0.01, high: 0.05, scope: 'these_tasks' },
    chance_of_helping,
    trials_with: { passes: 30, failures: 20, errors: 0 },
    trials_without: { passes: 25, failures: 25, errors: 0 },
  });
  const open = { verdict: 'partial', outcome: 'open', verdict_reason: 'Too early to say.' };
  const likely = { verdict: 'keep', outcome: 'kept', confidence: 'likely', verdict_reason: 'It seems to help.' };
  const earlier_verdicts = [open, open, likely].map((each, index) => ({ ...each, judged_in: index + 1 }));
  const verdicts = [
    { ...likely, effect: effectOf(0.035, 0.91), fired: { trials: 40, of: 50 } },
    {
      verdict: 'revert',
      outcome: 'refuted',
      verdict_reason: 'It harms.',
      effect: effectOf(-0.08, 0.001),
      earlier_verdicts,
    },
    {
      verdict: 'revert',
      outcome: 'unproven',
      verdict_reason: 'It is idle.',
      effect: effectOf(0, 0.5),
      fired: { trials: 0, of: 50 },
    },
    { ...open, effect: effectOf(0.01, 0.6) },
  ];
  for (const [index, round] of sample.state.rounds.entries()) {
    Object.assign(round.manifest.changes[0], verdicts[index % verdicts.length], { judged_in: rounds });
    if (round.iteration < rounds) {
      rmSync(path.join(dir, 'trials', round.result), { recursive: true });
      round.result = harnessAfter(0);
    }
    const mixtures = Array.from({ length: perRound }, (_, place) => ({
      harness: mixtureIn(round.iteration, place),
      changes: place === 0 ? ['ch_001'] : ['ch_001', `ch_00${round.iteration}`],
      trials: tasks.filter((_, row) => row % perRound === place).map((task) => ({ task, n: 1 })),
    }));
    for (const [place, { harness, trials }] of mixtures.entries())
      for (const { task } of trials) sample.putTrial('trials', harness, task, 1, (place + index) % 2 ? 'fail' : 'pass');
    put(dir, `${roundName(round.iteration)}/mixtures.json`, { format_version: 1, mixtures });
  }
  put(dir, 'run.json', sample.state);
  return sample;
}

export const mixtureIn = (round: number, place: number) => `bbbbbbb${String(round * 100 + place).padStart(5, '0')}`;

function changeOf(round: number, task: string, evidence: string, text: string) {
  const tally = (passes: number) => ({ passes, failures: 2 - passes, errors: 0 });
  return {
    ...{ change_id: `ch_00${round}`, component: 'system_rules', subtype: 'update', file_path: 'systemprompt.md' },
    ...{ summary: `Ask for tests ${text}`, root_cause: `No rule. ${text}`, targeted_fix: `A rule. ${text}` },
    failure_evidence: `It stops early ${text}: ${evidence}`,
    predicted_impact: { expected_fixes: [task], at_risk_regressions: [] },
    patch: `--- a/systemprompt.md\n+++ b/systemprompt.md\n@@ -1,2 +1,2 @@\n You are an agent.\n-Finish quickly.\n+Finish after testing. ${text}\n`,
    ...{ verdict: 'keep', outcome: 'kept', verdict_reason: `It helps. ${text}` },
    interval: { of: 'pass_rate', estimate: 0.5, low: 0.1, high: 0.9, scope: 'these_tasks' },
    ...{ result: { expected_fixes_verified: [task] }, counts: [{ task, before: tally(1), after: tally(2) }] },
  };
}

function trajectoryOf(status: string, length: number, { text = '', output = (step) => `output ${step}` }: Design) {
  const stepOf = (id: number) => {
    if (id <= 2) return { step_id: id, source: id === 1 ? 'system' : 'user', message: `Solve the task. ${text}` };
    const command = `${id < 4 ? 'ls' : `make ${status}`} part-${id} ${text}`;
    const result = { source_call_id: 'c', content: `${output(id)} ${text}`, extra: { is_error: id === 5 } };
    return {
      ...{ step_id: id, source: 'agent', message: `Thought ${id}. ${text}` },
      tool_calls: [{ tool_call_id: 'c', function_name: 'run_shell_command', arguments: { command } }],
      observation: { results: [id === 6 ? { ...result, subagent_trajectory_ref: [{ trajectory_id: 's' }] } : result] },
      extra: id === 5 ? { interventions: [`guard shortened the result ${text}`] } : undefined,
    };
  };
  const of = (name: string, steps: object[]) => ({ schema_version: 'ATIF-v1.7', agent: { name, version: '1' }, steps });
  const review = of('reviewer', [{ step_id: 1, source: 'agent', message: `The review finds nothing. ${text}` }]);
  const steps = Array.from({ length }, (_, index) => stepOf(index + 1));
  return { ...of('ahe', steps), subagent_trajectories: [{ ...review, trajectory_id: 's' }] };
}
