import { randomUUID } from 'node:crypto';
import { addUsage, NO_USAGE, type Usage } from '../support/usage.js';
import { aheVersion } from '../support/version.js';
import { MIDDLEWARE_CONDUCTS, type MiddlewareConduct, type Step, type Trajectory } from './trace.js';
import { usageOfTrace } from './usage.js';

/** Builds an agent's trace and runtime log as it works, so that both survive however it ends. */
export class Recorder {
  readonly #steps: Step[] = [];
  readonly #log: string[] = [];
  readonly #agent: Trajectory['agent'];
  #sectionStart = 0;
  #interventions: string[] = [];
  #unassignedUsage = NO_USAGE;
  #ending: Trajectory['extra'];
  #conduct = new Map<string, MiddlewareConduct>();
  #sessionId: string = randomUUID();
  #earlierSubAgents: Trajectory[] = [];
  readonly #subAgents: { callId: string; step: number; recorder: Recorder }[] = [];
  #nesting?: { parent: Recorder; id: string };
  /** Includes the sub-agents'. */
  usage = NO_USAGE;
  /** The models other than the agent's own that answered it, or one of its sub-agents. */
  readonly otherModels = new Set<string>();
  onIntervention?: (description: string) => void;

  constructor(agentName: string, modelName?: string, version = aheVersion()) {
    this.#agent = { name: agentName, version, model_name: modelName };
  }

  /** Goes on from a trace that was written earlier. */
  static resume(earlier: Trajectory, modelName = earlier.agent.model_name): Recorder {
    const recorder = new Recorder(earlier.agent.name, modelName);
    for (const step of earlier.steps) recorder.#steps.push(step);
    recorder.#sessionId = earlier.session_id ?? recorder.#sessionId;
    recorder.#earlierSubAgents = earlier.subagent_trajectories ?? [];
    recorder.#conduct = new Map(Object.entries(earlier.extra?.conduct ?? {}));
    recorder.usage = usageOfTrace(earlier);
    return recorder;
  }

  /** A recorder for a sub-agent that a tool call starts. Its trace is nested in this one, and its cost added. */
  subAgent(name: string, callId: string): Recorder {
    const recorder = new Recorder(name, this.#agent.model_name);
    const own = `${name}-${this.#earlierSubAgents.length + this.#subAgents.length + 1}`;
    recorder.#sessionId = this.#sessionId;
    recorder.#nesting = { parent: this, id: this.#nesting ? `${this.#nesting.id}/${own}` : own };
    this.#subAgents.push({ callId, step: this.agentSteps, recorder });
    return recorder;
  }

  get agentSteps(): number {
    return this.#steps.filter((step) => step.source === 'agent').length;
  }

  get lastReplyText(): string {
    return this.#steps.findLast(({ source, message }) => source === 'agent' && message)?.message ?? '';
  }

  tools(definitions: readonly { name: string; description: string; inputSchema: object }[]): void {
    this.#agent.tool_definitions = definitions.map(({ name, description, inputSchema }) => ({
      type: 'function',
      function: { name, description, parameters: inputSchema },
    }));
  }

  message(source: 'system' | 'user', message: string, middleware?: string, timestamp?: string): void {
    this.#add({ source, message, timestamp, extra: middleware ? { middleware } : undefined });
  }

  /** Carries the usage since the last reply, so that retries and middleware's own calls land on a step. */
  reply(
    reply: Pick<Step, 'message' | 'reasoning_content' | 'tool_calls' | 'timestamp'>,
    modelName = this.#agent.model_name,
  ): void {
    const usage = this.#unassignedUsage;
    this.#unassignedUsage = NO_USAGE;
    this.#add({
      source: 'agent',
      model_name: modelName,
      ...reply,
      metrics: {
        prompt_tokens: usage.input_tokens,
        cached_tokens: usage.cached_tokens,
        completion_tokens: usage.output_tokens,
        cost_usd: usage.cost_usd ?? undefined,
      },
    });
    this.#attachInterventions();
  }

  toolResult(
    callId: string,
    content: string,
    extra: { is_error?: boolean; duration_ms: number; images?: string[] },
  ): void {
    const step = this.#steps.findLast(({ source }) => source === 'agent');
    if (!step) throw new Error('A tool result came before any reply');
    step.observation ??= { results: [] };
    // Some servers number the calls of each reply afresh.
    const refs = this.#subAgents
      .filter((each) => each.callId === callId && each.step === this.agentSteps)
      .map(({ recorder }) => ({ trajectory_id: recorder.#nesting?.id ?? '' }));
    const subagent_trajectory_ref = refs.length > 0 ? refs : undefined;
    step.observation.results.push({ source_call_id: callId, content, subagent_trajectory_ref, extra });
    this.#attachInterventions();
  }

  /** Shown on the reply or tool result that is recorded next. */
  intervention(description: string): void {
    this.#interventions.push(description);
    this.log(description);
    this.onIntervention?.(description);
  }

  /** Keeps the most that a middleware or hook has done in the whole trial. */
  conduct(name: string, conduct: MiddlewareConduct): void {
    const known = (this.#selfAndParents().at(-1) ?? this).#conduct;
    if (MIDDLEWARE_CONDUCTS.indexOf(conduct) >= MIDDLEWARE_CONDUCTS.indexOf(known.get(name) ?? 'idle'))
      known.set(name, conduct);
  }

  spend(usage: Usage): void {
    for (const recorder of this.#selfAndParents()) recorder.usage = addUsage(recorder.usage, usage);
    this.#unassignedUsage = addUsage(this.#unassignedUsage, usage);
  }

  answeredBy(modelName: string): void {
    if (modelName === this.#agent.model_name) return;
    for (const recorder of this.#selfAndParents()) recorder.otherModels.add(modelName);
  }

  end(ending: string, detail?: string): void {
    this.#attachInterventions();
    this.#ending = { ending, ending_detail: detail };
    this.log(`agent ended: ${ending}${detail ? `: ${detail}` : ''}`);
  }

  log(line: string): void {
    const root = this.#selfAndParents().at(-1) ?? this;
    root.#log.push(`${new Date().toISOString()} ${this.#nesting ? `[${this.#nesting.id}] ` : ''}${line}\n`);
  }

  runtimeLog(): string {
    return this.#log.join('');
  }

  trajectory(): Trajectory {
    const subAgents = [...this.#earlierSubAgents, ...this.#subAgents.map(({ recorder }) => recorder.trajectory())];
    return {
      schema_version: 'ATIF-v1.7',
      session_id: this.#sessionId,
      trajectory_id: this.#nesting?.id,
      agent: this.#agent,
      steps: this.#steps,
      final_metrics: {
        total_prompt_tokens: this.usage.input_tokens,
        total_cached_tokens: this.usage.cached_tokens,
        total_completion_tokens: this.usage.output_tokens,
        total_cost_usd: this.usage.cost_usd ?? undefined,
        total_steps: this.#steps.length,
        extra: this.usage.estimated ? { estimated: true } : undefined,
      },
      subagent_trajectories: subAgents.length > 0 ? subAgents : undefined,
      extra: this.#conduct.size > 0 ? { ...this.#ending, conduct: Object.fromEntries(this.#conduct) } : this.#ending,
    };
  }

  /** Opens a part of the trace in which the agent starts afresh. */
  section(heading: string): void {
    this.message('system', heading);
    this.log(heading);
    this.#sectionStart = this.#steps.length;
  }

  /** ATIF needs a step even when the agent never got to start. */
  ensureStarted(instruction: string): void {
    if (this.#steps.length === this.#sectionStart) this.message('user', instruction);
  }

  #selfAndParents(): Recorder[] {
    return this.#nesting ? [this, ...this.#nesting.parent.#selfAndParents()] : [this];
  }

  #add({ timestamp = new Date().toISOString(), ...step }: Omit<Step, 'step_id'>): void {
    this.#steps.push({ step_id: this.#steps.length + 1, timestamp, ...step });
  }

  #attachInterventions(): void {
    const step = this.#steps.at(-1);
    if (!step || this.#interventions.length === 0) return;
    step.extra = { ...step.extra, interventions: [...(step.extra?.interventions ?? []), ...this.#interventions] };
    this.#interventions = [];
  }
}
