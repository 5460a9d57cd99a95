import { readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { builtInLayout } from '../../src/agent/layouts.js';
import { TrialStore } from '../../src/evaluation/store/store.js';
import { TraceReader } from '../../src/evaluation/store/trace-reader.js';
import { runEvolveAgent } from '../../src/evolver/evolver.js';
import { shippedSeed } from '../../src/evolver/guards/corrections.js';
import { LeakCheck } from '../../src/evolver/leaks/leaks.js';
import { RefutedChanges } from '../../src/evolver/refuted-changes.js';
import { fileText } from '../../src/harness/snapshot.js';
import { NO_USAGE } from '../../src/support/usage.js';
import { Recorder } from '../../src/trace/recorder.js';
import { call, type Script, scriptedModel } from '../agent/fixtures.js';
import { SEED } from '../harness/fixtures.js';
import { folderWith, NEVER } from '../sandbox/fixtures.js';

export const RULES = 'workspace/systemprompt.md';
export const REGISTRATION = 'workspace/code_agent.yaml';
const SECRET = 'the-hidden-answer';

export const write = (file: string, content = 'text') => call('write_file', { path: file, content });
export const append = (file: string, text: string) =>
  write(file, `${fileText(SEED, file.replace('workspace/', ''))}${text}\n`);
export const record = (fields = {}) =>
  call('record_change', {
    component: 'system_rules',
    summary: 'Change it',
    failure_evidence: 'See trace://seed/hard/1#step=1.',
    root_cause: 'A cause.',
    targeted_fix: 'A fix.',
    predicted_impact: { expected_fixes: ['hard'], at_risk_regressions: [] },
    ...fields,
  });

/** Runs the Evolve Agent in a run that has one passing and one failing trial, inside a project with secrets. */
export async function evolveWith(
  script: Script | ((project: string) => Script),
  { layout = builtInLayout, seed = SEED, checkouts = 'none', protect = [], projectFiles = [], unseenLines = [] } = {},
) {
  const project = folderWith({
    'tasks/hard/solution/solve.sh': SECRET,
    'run/run.json': SECRET,
    'run/history.md': '# History',
  });
  const runDir = path.join(project, 'run');
  const store = new TrialStore(path.join(runDir, 'trials'));
  const common = {
    format_version: 1,
    harness: 'seed',
    n: 1,
    task_checksum: '',
    reward: 0,
    steps: 1,
    usage: NO_USAGE,
    started_at: '',
    duration_sec: 0,
  };
  const trials = [
    { ...common, task: 'hard', status: 'fail' as const },
    { ...common, task: 'easy', status: 'pass' as const },
  ];
  for (const trial of trials) {
    const recorder = new Recorder('ahe');
    recorder.ensureStarted(`Solve ${trial.task}.`);
    await store.save(trial, { recorder, startedAt: new Date() });
  }
  symlinkSync(path.join(project, 'tasks'), path.join(runDir, 'trials', 'link'));
  writeFileSync(path.join(project, 'ahe.yaml'), SECRET);
  const listing = () => readdirSync(project, { recursive: true }).sort();
  const before = listing();

  const harness = await layout.load(seed);
  const turns = typeof script === 'function' ? script(project) : script;
  const model = scriptedModel(turns);
  const commits = [];
  const warnings = [];
  const emit = ({ type, message }) => type === 'warning' && warnings.push(message);
  const improvement = await runEvolveAgent({
    ...{ model, maxSteps: 30, emit, signal: NEVER },
    ...{
      layout,
      checkouts,
      harness,
      trials,
      traces: new TraceReader(store),
      seed: { harness, shipped: await shippedSeed(), protect },
      projectHas: async (file) => projectFiles.includes(file),
      unseenLines,
      earlierChanges: 0,
    },
    ...{ runDir, roundFolder: 'iteration_001', overview: '', history: '', brief: '' },
    leaks: await LeakCheck.of({ tasks: [], seed, trials, store }),
    refuted: new RefutedChanges([]),
    commit: async (_change, files) => String(commits.push(files)),
  });
  expect(listing()).toEqual(before);
  const results = improvement.trajectory.steps.flatMap((step) => step.observation?.results ?? []);
  return { ...improvement, commits, warnings, results, last: results.at(-1), requests: model.requests };
}
