import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { loadHarness } from '../../src/agent/agent.js';
import type { Task } from '../../src/dataset/task/task.js';
import { TaskChecker } from '../../src/evaluation/checks/checks.js';
import { Evaluator, type EvaluatorContext, trialRequestsFor } from '../../src/evaluation/evaluation.js';
import { harnessSolver, type Solver } from '../../src/evaluation/solvers.js';
import { linkTo, TrialStore } from '../../src/evaluation/store/store.js';
import type { Model } from '../../src/model/model.js';
import type { SandboxBackend } from '../../src/sandbox/backend.js';
import type { BackendName } from '../../src/sandbox/registry.js';
import type { Sandbox } from '../../src/sandbox/sandbox.js';
import { renderPrompt } from '../../src/support/assets.js';
import type { AheEvent } from '../../src/support/events.js';
import { type Script, scriptedModel, shell } from '../agent/fixtures.js';
import { SEED } from '../harness/fixtures.js';
import { folderWith, NEVER, useBackend } from '../sandbox/fixtures.js';

export const SEED_HARNESS = await loadHarness(SEED);
export const SOLVE = shell('touch done');

export const agentOn = (model: Model, limits = {}) => harnessSolver(SEED_HARNESS, model, { limits });

/** The instruction of the call that asks whether the model's server is up. */
export const PING = renderPrompt('ping');

/** Plays a script in each conversation, chosen by its instruction and by how many had that one before it. */
export function modelPlaying(scriptFor: (instruction: string, earlier: number) => Script) {
  const conversations: string[] = [];
  // An agent keeps one signal for all of its calls.
  const players = new Map<AbortSignal, Model>();
  const model: Model = {
    name: 'scripted',
    complete(request, options) {
      if (request.messages.length === 1) {
        const instruction = request.messages[0].content;
        const earlier = conversations.filter((each) => each === instruction).length;
        players.set(options.signal, scriptedModel(scriptFor(instruction, earlier)));
        conversations.push(instruction);
      }
      return players.get(options.signal).complete(request, options);
    },
  };
  return { ...model, conversations };
}

/** The text of every file below a folder, by path. */
export function filesIn(folder: string): Record<string, string> {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => path.join(entry.parentPath, entry.name));
  return Object.fromEntries(files.map((file) => [path.relative(folder, file), readFileSync(file, 'utf8')]));
}

type Options = Partial<EvaluatorContext> & { dir?: string; cacheDir?: string; repeats?: number };

/** Evaluates in real sandboxes for the enclosing suite. A second `open` with the same `dir` is a resume. */
export function useEvaluation(name: BackendName) {
  const suite = useBackend(name);

  function open({
    dir = folderWith(),
    cacheDir = path.join(dir, 'checks'),
    repeats = 1,
    secrets = [],
    ...options
  }: Options = {}) {
    const real = options.backend ?? suite.backend();
    const sandboxes: Sandbox[] = [];
    const backend = {
      name,
      isolates: suite.backend().isolates,
      prepare: (...args) => real.prepare(...args),
      start: async (environment, signal) => {
        const sandbox = await real.start(environment, signal);
        sandboxes.push(sandbox);
        return sandbox;
      },
    } as SandboxBackend;
    const events: AheEvent[] = [];
    const setting = { backend, secrets, emit: (event: AheEvent) => void events.push(event) };
    const store = new TrialStore(path.join(dir, 'trials'), secrets);
    const checker = new TaskChecker({ ...setting, repeats, cacheDir });
    const evaluator = new Evaluator({ concurrency: 1, signal: NEVER, ...options, ...setting, store, checker });
    return {
      dir,
      store,
      evaluator,
      sandboxes,
      eventsOf: (type: AheEvent['type']) => events.filter((event) => event.type === type),
      run: (solver: Solver, tasks: Task[], k = 1) => evaluator.run('Test', trialRequestsFor(solver, tasks, k)),
      check: async (task: Task, isFresh = false) =>
        (await checker.checkAll([task], { concurrency: 1, signal: NEVER, isFresh }))[0],
    };
  }

  /** One whole trial of the seed, and what was stored of it. */
  async function trial(task: Task, script: Script = [], options: Options = {}) {
    const evaluation = open(options);
    const model = scriptedModel(script);
    const [result] = await evaluation.run(agentOn(model), [task]);
    const trajectory = await evaluation.store.trajectory(linkTo(result));
    return {
      ...evaluation,
      result,
      trajectory,
      requests: model.requests,
      outputs: trajectory.steps.flatMap((step) => step.observation?.results ?? []).map(({ content }) => content),
      log: await evaluation.store.verifierLog(linkTo(result)),
    };
  }

  return { open, trial };
}
