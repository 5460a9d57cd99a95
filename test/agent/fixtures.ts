import { parse, stringify } from 'yaml';
import { type LoadedHarness, loadHarness, runBuiltInAgent } from '../../src/agent/agent.js';
import type { AgentLimits } from '../../src/agent/loop/limit-tracker.js';
import type { TaskExtras } from '../../src/agent/task-extras.js';
import type { UserControls } from '../../src/agent/user-controls.js';
import { fileText, type Snapshot } from '../../src/harness/snapshot.js';
import type { AssistantMessage, CallOptions, CompletionRequest, Model, ModelReply } from '../../src/model/model.js';
import type { Sandbox } from '../../src/sandbox/sandbox.js';
import type { AheEvent } from '../../src/support/events.js';
import { NO_USAGE } from '../../src/support/usage.js';
import { Recorder } from '../../src/trace/recorder.js';
import { edited, type Files, SEED } from '../harness/fixtures.js';
import { environmentOf, NEVER, useBackend } from '../sandbox/fixtures.js';

export const INSTRUCTION = 'Do the task.';
export const TOKENS_PER_CALL = 110;

type Turn = Partial<AssistantMessage> & Partial<Omit<ModelReply, 'message'>>;
export type Script = (Turn | ((request: CompletionRequest, options: CallOptions) => Turn | Promise<Turn>))[];

export const say = (content: string): Turn => ({ content });
export const call = (name: string, args = {}): Turn => ({ toolCalls: [{ id: '', name, arguments: args }] });
export const shell = (command: string, options = {}) => call('run_shell_command', { command, ...options });

/** Plays the script in order, then says that it is done. */
export function scriptedModel(script: Script): Model & { requests: CompletionRequest[] } {
  const requests: CompletionRequest[] = [];
  return {
    name: 'scripted',
    requests,
    async complete(request, options) {
      const next = script[requests.length] ?? say('Done.');
      requests.push(structuredClone(request));
      options.onUsage({ ...NO_USAGE, input_tokens: TOKENS_PER_CALL - 10, output_tokens: 10 });
      const turn = typeof next === 'function' ? await next(request, options) : next;
      const { stop = 'end', durationMs = 0, toolCalls = [], ...rest } = turn;
      const numbered = toolCalls.map((each) => ({ ...each, id: each.id || `call_${requests.length}` }));
      return { message: { role: 'assistant', content: '', ...rest, toolCalls: numbered }, stop, durationMs };
    },
  };
}

/** The seed with these middleware modules, registered in the order given. */
export function withMiddleware(modules: Record<string, string>, files: Files = {}): Snapshot {
  const middlewares = Object.keys(modules).map((name) => ({ import: `middleware.${name}` }));
  return edited(SEED, {
    'code_agent.yaml': `${fileText(SEED, 'code_agent.yaml')}\n${stringify({ middlewares })}`,
    ...Object.fromEntries(Object.entries(modules).map(([name, source]) => [`middleware/${name}.ts`, source])),
    ...files,
  });
}

/** The seed with one more tool, `probe`, which is the default export of `source`. */
export function withProbe(source: string, files: Files = {}): Snapshot {
  return edited(SEED, {
    'code_agent.yaml': `${fileText(SEED, 'code_agent.yaml')}  - name: probe\n    binding: tools.probe\n`,
    'tool_descriptions/probe.tool.yaml': 'name: probe\ndescription: Probes.\ninput_schema: { type: object }\n',
    'tools/probe.ts': source,
    ...files,
  });
}

/** The seed with more keys in its registration, where `tools` adds to the seed's, and more files. */
export function registering(keys: Record<string, unknown>, files: Files = {}): Snapshot {
  const seed = parse(fileText(SEED, 'code_agent.yaml'));
  const tools = [...seed.tools, ...(keys.tools ?? [])];
  return edited(SEED, { 'code_agent.yaml': stringify({ ...seed, ...keys, tools }), ...files });
}

/** One reply that makes all these calls. */
export const together = (...turns: Turn[]): Turn => ({
  toolCalls: turns.flatMap((turn) => turn.toolCalls).map((each, index) => ({ ...each, id: `together_${index}` })),
});

interface TrialOptions {
  limits?: Partial<AgentLimits>;
  model?: Model;
  sandbox?: Sandbox;
  secrets?: string[];
  signal?: AbortSignal;
  userControls?: UserControls;
  offer?: TaskExtras;
}

/** Runs harnesses for the enclosing suite, each in a real process sandbox that lasts as long as its test. */
export function useTrials() {
  const { start } = useBackend('process');
  const startSandbox = () => start(environmentOf({}));

  async function trial(workspace: Snapshot | LoadedHarness, script: Script = [], options: TrialOptions = {}) {
    const harness = 'bundle' in workspace ? workspace : await loadHarness(workspace);
    const sandbox = options.sandbox ?? (await startSandbox());
    const scripted = scriptedModel(script);
    const recorder = new Recorder('ahe', scripted.name);
    const events: AheEvent[] = [];
    const ending = await runBuiltInAgent(harness, {
      model: options.model ?? scripted,
      instruction: INSTRUCTION,
      limits: { steps: 50, seconds: 120, ...options.limits },
      machine: { sandbox, secrets: options.secrets ?? [] },
      userControls: options.userControls,
      taskExtras: options.offer,
      recorder,
      emit: (event) => events.push(event),
      signal: options.signal ?? NEVER,
    });
    const { steps } = recorder.trajectory();
    const observations = steps.flatMap((step) => step.observation?.results ?? []);
    return {
      ending,
      sandbox,
      recorder,
      events,
      steps,
      requests: scripted.requests,
      /** What the model read at its last call. */
      heard: scripted.requests.at(-1)?.messages.map(({ content }) => content) ?? [],
      results: observations.map(({ content }) => content),
      failures: observations.map(({ extra }) => extra?.is_error),
      interventions: steps.flatMap((step) => step.extra?.interventions ?? []),
      logged: [...recorder.runtimeLog().matchAll(/^\S+ harness: (.*)/gm)].map(([, line]) => line),
    };
  }

  return { trial, startSandbox };
}
