import type { ToolCall } from '../../agent/api.js';
import type { AgentActivity } from '../../agent/loop/activity.js';
import { secretPrefixLength } from '../../model/transport/masked-text.js';
import type { AheEvent } from '../../support/events.js';
import { redact } from '../../support/secrets.js';
import { addUsage, NO_USAGE } from '../../support/usage.js';
import type { ConversationEvent } from './events.js';

/** Turns what the agent and its model do into the events of `ahe run`, and counts them. */
export class ConversationReporter {
  steps = 0;
  usage = NO_USAGE;
  /** The end of each agent's text so far, while it could be the start of a key. */
  readonly #heldBack = new Map<string, string>();

  constructor(
    private readonly show: (event: ConversationEvent) => void,
    private readonly secrets: readonly string[],
  ) {}

  activity(activity: AgentActivity): void {
    const agent = [...activity.agent];
    switch (activity.type) {
      case 'text':
        this.#showText(agent, activity.text, { isLast: false });
        break;
      case 'reply':
        this.#showText(agent, '', { isLast: true });
        if (agent.length === 0) this.steps += 1;
        this.show({ type: 'reply', agent, content: activity.content, tool_calls: activity.toolCalls.map(plainCall) });
        break;
      case 'tool_started':
        this.show({ type: 'tool_started', agent, call: plainCall(activity.call) });
        break;
      case 'tool_finished': {
        const { call, content, isError: is_error, durationMs: duration_ms } = activity;
        this.show({ type: 'tool_finished', agent, call: plainCall(call), content, is_error, duration_ms });
        break;
      }
      default:
        this.show({ ...activity, agent });
    }
  }

  event(event: AheEvent): void {
    if (event.type === 'usage') {
      this.usage = addUsage(this.usage, event.usage);
      this.show({ type: 'usage', usage: event.usage });
    } else if (event.type === 'model_retried') {
      this.#heldBack.clear();
      this.show({ type: 'retry', reason: event.reason, wait_ms: event.wait_ms });
    } else if (event.type === 'warning') this.show({ ...event });
  }

  #showText(agent: string[], piece: string, { isLast }: { isLast: boolean }): void {
    const speaker = agent.join('/');
    const text = redact((this.#heldBack.get(speaker) ?? '') + piece, this.secrets);
    const cut = isLast ? text.length : text.length - unfinishedLength(text, this.secrets);
    this.#heldBack.set(speaker, text.slice(cut));
    if (cut > 0) this.show({ type: 'text', agent, text: text.slice(0, cut) });
  }
}

/** How much of the end of `text` may be the first part of a key, or of an emoji. */
function unfinishedLength(text: string, secrets: readonly string[]): number {
  return Math.max(/[\ud800-\udbff]$/.test(text) ? 1 : 0, ...secrets.map((secret) => secretPrefixLength(text, secret)));
}

function plainCall({ id, name, arguments: args }: ToolCall) {
  return { id, name, arguments: args };
}
