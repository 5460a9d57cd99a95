import { type AgentTool, hostTool, ToolError } from '../../agent/tools/tools.js';
import { InputError } from '../../support/errors.js';
import { scrub, scrubAll } from '../../support/secrets.js';
import { clip, oneLine, printable } from '../../support/text/text.js';
import { findLinks, formatLink, NOTES_HARNESS, type TraceLink } from '../../trace/link.js';
import { outlineStep, outlineSteps, renderStep } from '../../trace/render.js';
import type { TraceResult, TraceSource } from '../../trace/source.js';
import { findSubAgentTrace, type Step, type Trajectory } from '../../trace/trace.js';

const PAGE_CHARS = 16_000;
const TRACES_KEPT_OPEN = 6;

export interface OpenTrace {
  link: TraceLink;
  result: TraceResult;
  trajectory: Trajectory;
  steps: Step[];
  verifierLog: string;
}

interface ReadArguments {
  link: string;
  offset?: number;
  outline?: boolean;
  sub_agent?: string;
}

/** Opens `trace://` links for a model, with secrets masked. A link that leads nowhere is a `ToolError` that says why. */
export class TraceReader {
  #opened = new Map<string, Omit<OpenTrace, 'link'>>();
  #pageChars = PAGE_CHARS;
  readonly #secrets: readonly string[];

  constructor(
    private readonly source: TraceSource,
    { secrets = [] }: { secrets?: readonly string[] } = {},
  ) {
    this.#secrets = secrets;
  }

  /** The same traces in shorter pages, for a model with little room. */
  scaled(scale: number): TraceReader {
    const reader = new TraceReader(this.source, { secrets: this.#secrets });
    reader.#opened = this.#opened;
    reader.#pageChars = Math.ceil(PAGE_CHARS * scale);
    return reader;
  }

  async open(target: string | TraceLink): Promise<OpenTrace> {
    const link = typeof target === 'string' ? findLinks(target)[0] : target;
    if (!link) {
      const form = 'trace://<harness>/<task>/<n>#step=<step>';
      throw new ToolError(`${oneLine(String(target), 200)} is not a link. Write ${form}, as you were shown.`);
    }
    const trace = await this.#load({ ...link, step: undefined });
    if (link.step !== undefined && !trace.steps[link.step - 1]) {
      throw new ToolError(`${formatLink(link)} does not exist: that trace has steps 1 to ${trace.steps.length}.`);
    }
    return { ...trace, link };
  }

  /** Opens every link in a text, so that none is written down that leads nowhere. */
  async openAll(text: string): Promise<OpenTrace[]> {
    const traces = [];
    for (const link of findLinkCandidates(text)) traces.push(await this.open(link));
    return traces;
  }

  /** A whole trial at a glance: how it ended, a line for each step, and what the verifier said. */
  outline({ link, result, steps, verifierLog }: OpenTrace, notable?: readonly number[]): string {
    const log = clip(verifierLog.trim(), this.#pageChars / 6);
    const reason = result.reason ? ` (${oneLine(result.reason, 300)})` : '';
    return [
      `${formatLink({ ...link, step: undefined })}: ${result.status}${reason}`,
      outlineSteps(steps, this.#pageChars / 2, notable),
      ...(log ? [`Verifier output, which the agent never sees:\n${log}`] : []),
    ].join('\n');
  }

  tool(): AgentTool {
    const definition = {
      name: 'read_trace',
      description:
        "Opens a trace. A link without #step gives an outline and the verifier's output. " +
        'With #step=N it gives a page of steps from N on, with long parts shortened.',
      inputSchema: {
        type: 'object',
        required: ['link'],
        properties: {
          link: { type: 'string' },
          offset: {
            type: 'integer',
            minimum: 0,
            description:
              "Read just step N (with no #step, the verifier's output), unshortened, from this character on.",
          },
          outline: { type: 'boolean', description: 'Give only a line for each step from N on.' },
          sub_agent: { type: 'string', description: 'Read the sub-agent trace that a step names. `offset` pages it.' },
        },
      },
    };
    return hostTool<ReadArguments>(definition, async (args) => this.#read(await this.open(args.link), args));
  }

  #read(trace: OpenTrace, { offset, outline, sub_agent: subAgent }: ReadArguments): string {
    const chars = this.#pageChars;
    const shortened = (step: Step) => clip(renderStep(step, chars / 4), chars);
    const withAdvice = (step: Step) => {
      const text = shortened(step);
      if (text === renderStep(step)) return text;
      return `${text}\n[for all of this step, read #step=${step.step_id} with offset 0]`;
    };
    if (subAgent) {
      const steps = findSubAgentTrace(trace.trajectory, subAgent)?.steps;
      if (!steps)
        throw new ToolError(`That trace has no sub-agent ${subAgent}. Copy the name after [sub-agent trace].`);
      const advice = 'No link leads to these steps. Cite the step that started the sub-agent.';
      // No link could open its prompt in full.
      const texts = steps.map((step) => (step.source === 'system' ? renderStep(step) : shortened(step)));
      return pageOfText([advice, ...texts].join('\n'), offset, chars);
    }
    const step = trace.steps[(trace.link.step ?? 0) - 1];
    if (offset !== undefined) return pageOfText(step ? renderStep(step) : trace.verifierLog, offset, chars);
    return step ? pageOfSteps(trace, outline ? outlineStep : withAdvice, chars) : this.outline(trace);
  }

  async #load(link: TraceLink): Promise<Omit<OpenTrace, 'link'>> {
    const key = formatLink(link);
    const known = this.#opened.get(key);
    if (known) return known;
    const stored = await this.source.result(link);
    const raw = stored && (await this.source.trajectory(link).catch(refuseIfDamaged));
    if (!raw && link.harness === NOTES_HARNESS) {
      throw new ToolError(
        `${key} is from the user's notes. Its trace is not part of this run, so it can be neither opened nor cited. ` +
          "Look for the same fault in this run's trials, and link to one of those.",
      );
    }
    if (!raw) throw new ToolError(`${key} names no trial. Copy a link that you were shown.`);
    const trajectory = scrubAll(raw, this.#secrets);
    const result = { ...stored, reason: stored.reason && scrub(stored.reason, this.#secrets) };
    // Test runners colour their output, which would fill a model's page and break up what it quotes.
    const verifierLog = scrub(printable(await this.source.verifierLog(link)), this.#secrets);
    const trace = { result, trajectory, steps: trajectory.steps, verifierLog };
    this.#opened.set(key, trace);
    for (const old of [...this.#opened.keys()].slice(0, -TRACES_KEPT_OPEN)) this.#opened.delete(old);
    return trace;
  }
}

function refuseIfDamaged(error: unknown): never {
  throw error instanceof InputError ? new ToolError('That trace is damaged, and cannot be read.') : error;
}

/** Well formed or not. */
export function findLinkCandidates(text: string): string[] {
  return text.match(/trace:\/\/\w(?:(?!trace:)[^\s"])*/g) ?? [];
}

function pageOfSteps({ link, steps }: OpenTrace, render: (step: Step) => string, chars: number): string {
  let page = '';
  for (const step of steps.slice((link.step ?? 1) - 1)) {
    const text = render(step);
    if (page && page.length + text.length > chars)
      return `${page}[next: ${formatLink({ ...link, step: step.step_id })}]`;
    page += `${text}\n`;
  }
  return `${page}[end of trace]`;
}

export function pageOfText(text: string, offset = 0, chars = PAGE_CHARS): string {
  const end = offset + chars;
  const page = text.slice(offset, end).toWellFormed();
  return end < text.length ? `${page}\n[${text.length - end} more characters: continue with offset ${end}]` : page;
}
