import { isReplacedCallNote } from '../../trace/notes.js';
import { allSteps, type MiddlewareConduct, type Step, type Trajectory } from '../../trace/trace.js';

/** Whether a trace shows that something was used. Nothing, if it cannot tell. */
export type UsageCheck = (evidence: TraceEvidence) => boolean | undefined;

type Call = NonNullable<Step['tool_calls']>[number];

/** What a trace and its sub-agents' traces show of how the harness was used. */
export class TraceEvidence {
  readonly calls: Call[];
  /** The agent got to work, and its harness did not crash. */
  readonly isComplete: boolean;
  readonly #steps: Step[];
  readonly #arguments: string[];
  /** All that the model was given. */
  readonly #given: string[];

  constructor(private readonly trajectory: Trajectory) {
    this.#steps = allSteps(trajectory);
    this.calls = this.#steps.flatMap((step) => step.tool_calls ?? []);
    this.isComplete =
      trajectory.extra?.ending !== 'harness_crash' && trajectory.steps.some(({ source }) => source === 'agent');
    this.#arguments = this.calls.map(
      (call) => JSON.stringify(call.arguments) + (call.extra?.malformed_arguments ?? ''),
    );
    this.#given = this.#steps.flatMap(({ source, message, observation }) =>
      source === 'agent' ? (observation?.results.map(({ content }) => content) ?? []) : message,
    );
  }

  /** The values that calls of these tools gave one argument. */
  valuesOf(tools: readonly string[], argument: string): string[] {
    const calls = this.calls.filter((call) => tools.includes(call.function_name));
    return calls.map((call) => call.arguments[argument]).filter((value) => typeof value === 'string');
  }

  /** Whether some call's arguments hold one of these. */
  mentions(texts: readonly string[]): boolean {
    return holdsAny(this.#arguments, texts);
  }

  /** Whether some call names one of these files. A trial may move its upper folders. */
  touches(files: readonly string[]): boolean {
    return this.mentions(files.map((file) => file.split('/').slice(-2).join('/')));
  }

  /** Whether the model was given one of these. */
  shows(texts: readonly string[]): boolean {
    return holdsAny(this.#given, texts);
  }

  /** Whether middleware or a hook made a call other than the model's, and the note of that passes this test. */
  wasRedirected(test: (note: string) => boolean): boolean {
    const notes = this.#steps.flatMap((step) => step.extra?.interventions ?? []);
    return notes.some((note) => isReplacedCallNote(note) && test(note));
  }

  /** For middleware and hooks of the built-in agent. Traces of older releases do not say. */
  conductOf(name: string): MiddlewareConduct | undefined {
    return this.trajectory.extra?.conduct?.[name];
  }

  hasActed(name: string): boolean | undefined {
    const conduct = this.conductOf(name);
    return conduct === 'acted' ? true : conduct === 'idle' ? false : undefined;
  }
}

/** As a tool's name has it. Agents differ in which characters they keep. */
export function isToolOfServer(tool: string, server: string, prefix = 'mcp__{server}__'): boolean {
  const plain = (name: string) => name.replace(/\W/g, '_');
  // A name that is too long for a model loses its end.
  return plain(tool).startsWith(prefix.replace('{server}', plain(server)).slice(0, 55));
}

function holdsAny(wholes: readonly string[], pieces: readonly string[]): boolean {
  return pieces.some((piece) => wholes.some((whole) => whole.includes(piece)));
}
