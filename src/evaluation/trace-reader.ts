import { type AgentTool, hostTool, Refusal } from '../agent/tools.js';
import { clip, oneLine } from '../support/text.js';
import { findNested, type Step } from '../trace/atif.js';
import { findLinks, formatLink, type TraceLink } from '../trace/link.js';
import { outlineStep, renderStep } from '../trace/render.js';
import type { TrialResult, TrialStore } from './store.js';

const PAGE_CHARS = 16_000;
const PART_CHARS = 4000;
const OUTLINE_CHARS = 8000;
const VERIFIER_CHARS = 2500;

export interface OpenTrace {
  link: TraceLink;
  result: TrialResult;
  steps: Step[];
}

/** Opens `trace://` links for a model. A link that leads nowhere is a `Refusal` that says why. */
export class TraceReader {
  constructor(private readonly store: TrialStore) {}

  async open(target: string | TraceLink): Promise<OpenTrace> {
    const link = typeof target === 'string' ? findLinks(target)[0] : target;
    if (!link) {
      const form = 'trace://<harness>/<task>/<n>#step=<step>';
      throw new Refusal(`${oneLine(String(target), 200)} is not a link. Write ${form}, as you were shown.`);
    }
    const result = await this.store.result(link);
    const steps = (await this.store.trajectory(link))?.steps;
    if (!result || !steps) throw new Refusal(`${formatLink(link)} names no trial. Copy a link that you were shown.`);
    if (link.step !== undefined && !steps[link.step - 1]) {
      throw new Refusal(`${formatLink(link)} does not exist: that trace has steps 1 to ${steps.length}.`);
    }
    return { link, result, steps };
  }

  /** Opens every link in a text, so that none is written down that leads nowhere. */
  openAll(text: string): Promise<OpenTrace[]> {
    const meantAsLinks = text.match(/trace:\/\/\w(?:(?!trace:)[^\s"])*/g) ?? [];
    return Promise.all(meantAsLinks.map((link) => this.open(link)));
  }

  /** A whole trial at a glance: how it ended, a line for each step, and what the verifier said. */
  async outline({ link, result, steps }: OpenTrace): Promise<string> {
    const log = clip((await this.store.verifierLog(link)).trim(), VERIFIER_CHARS);
    return [
      `${formatLink({ ...link, step: undefined })}: ${result.status}${result.reason ? ` (${result.reason})` : ''}`,
      clip(steps.map(outlineStep).join('\n'), OUTLINE_CHARS),
      ...(log ? [`Verifier output, which the agent never sees:\n${log}`] : []),
    ].join('\n');
  }

  tool(): AgentTool {
    return hostTool<{ link: string; offset?: number; sub_agent?: string }>(
      {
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
              description: 'Read just step N, unshortened, from this character on.',
            },
            sub_agent: {
              type: 'string',
              description: 'Read the sub-agent trace that a step names. `offset` pages it.',
            },
          },
        },
      },
      async ({ link, offset, sub_agent: subAgent }) => {
        const trace = await this.open(link);
        if (subAgent) return pageOfText(await this.#subAgentText(trace.link, subAgent), offset);
        const step = trace.steps[(trace.link.step ?? 0) - 1];
        if (!step) return this.outline(trace);
        return offset === undefined ? pageOfSteps(trace, step.step_id) : pageOfText(renderStep(step), offset);
      },
    );
  }

  async #subAgentText(link: TraceLink, id: string): Promise<string> {
    const trajectory = await this.store.trajectory(link);
    const steps = trajectory && findNested(trajectory, id)?.steps;
    if (!steps) throw new Refusal(`That trace has no sub-agent ${id}. Copy the name after [sub-agent trace].`);
    const text = steps.map((step) => renderStep(step, PART_CHARS)).join('\n');
    return `No link leads to these steps. Cite the step that started the sub-agent.\n${text}`;
  }
}

function pageOfSteps({ link, steps }: OpenTrace, from: number): string {
  let page = '';
  for (const step of steps.slice(from - 1)) {
    const text = clip(renderStep(step, PART_CHARS), PAGE_CHARS);
    if (page && page.length + text.length > PAGE_CHARS)
      return `${page}[next: ${formatLink({ ...link, step: step.step_id })}]`;
    page += `${text}\n`;
  }
  return `${page}[end of trace]`;
}

export function pageOfText(text: string, offset = 0): string {
  const end = offset + PAGE_CHARS;
  const page = text.slice(offset, end).toWellFormed();
  return end < text.length ? `${page}\n[${text.length - end} more characters: continue with offset ${end}]` : page;
}
