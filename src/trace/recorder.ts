import { randomUUID } from 'node:crypto';
import { addUsage, NO_USAGE, type Usage } from '../support/usage.js';
import { aheVersion } from '../support/version.js';
import type { Step, Trajectory } from './atif.js';

/** Builds an agent's trace and runtime log as it works, so that both survive however it ends. */
export class Recorder {
  readonly #steps: Step[] = [];
  readonly #log: string[] = [];
  readonly #agent: Trajectory['agent'];
  #interventions: string[] = [];
  #unassignedUsage = NO_USAGE;
  #ending: Trajectory['extra'];
  usage = NO_USAGE;

  constructor(agentName: string, modelName?: string) {
    this.#agent = { name: agentName, version: aheVersion(), model_name: modelName };
  }

  get agentSteps(): number {
    return this.#steps.filter((step) => step.source === 'agent').length;
  }

  tools(definitions: readonly { name: string; description: string; inputSchema: object }[]): void {
    this.#agent.tool_definitions = definitions.map(({ name, description, inputSchema }) => ({
      type: 'function',
      function: { name, description, parameters: inputSchema },
    }));
  }

  message(source: 'system' | 'user', message: string, middleware?: string): void {
    this.#add({ source, message, extra: middleware ? { middleware } : undefined });
  }

  /** Carries the usage since the last reply, so that retries and middleware's own calls land on a step. */
  reply(reply: Pick<Step, 'message' | 'reasoning_content' | 'tool_calls'>): void {
    const usage = this.#unassignedUsage;
    this.#unassignedUsage = NO_USAGE;
    this.#add({
      source: 'agent',
      model_name: this.#agent.model_name,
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

  toolResult(callId: string, content: string, extra: { is_error: boolean; duration_ms: number }): void {
    const step = this.#steps.findLast(({ source }) => source === 'agent');
    if (!step) throw new Error('A tool result came before any reply');
    step.observation ??= { results: [] };
    step.observation.results.push({ source_call_id: callId, content, extra });
    this.#attachInterventions();
  }

  /** Shown on the reply or tool result that is recorded next. */
  intervention(description: string): void {
    this.#interventions.push(description);
    this.log(description);
  }

  spend(usage: Usage): void {
    this.usage = addUsage(this.usage, usage);
    this.#unassignedUsage = addUsage(this.#unassignedUsage, usage);
  }

  end(ending: string, detail?: string): void {
    this.#attachInterventions();
    this.#ending = { ending, ending_detail: detail };
    this.log(`agent ended: ${ending}${detail ? `: ${detail}` : ''}`);
  }

  log(line: string): void {
    this.#log.push(`${new Date().toISOString()} ${line}\n`);
  }

  runtimeLog(): string {
    return this.#log.join('');
  }

  trajectory(): Trajectory {
    return {
      schema_version: 'ATIF-v1.7',
      session_id: randomUUID(),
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
      extra: this.#ending,
    };
  }

  /** ATIF needs a step even when the agent never got to start. */
  ensureStarted(instruction: string): void {
    if (this.#steps.length === 0) this.message('user', instruction);
  }

  #add(step: Omit<Step, 'step_id'>): void {
    this.#steps.push({ step_id: this.#steps.length + 1, timestamp: new Date().toISOString(), ...step });
  }

  #attachInterventions(): void {
    const step = this.#steps.at(-1);
    if (!step || this.#interventions.length === 0) return;
    step.extra = { ...step.extra, interventions: [...(step.extra?.interventions ?? []), ...this.#interventions] };
    this.#interventions = [];
  }
}
