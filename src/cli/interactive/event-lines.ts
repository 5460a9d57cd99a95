import { displayPath } from '../../support/files/files.js';
import { count, oneLine, percent } from '../../support/text/text.js';
import { describeUsage, totalTokens } from '../../support/usage.js';
import type { ConversationEvent, ConversationEventOf } from '../../workflows/interactive/events.js';
import { isRefusedCall } from '../../workflows/interactive/permissions.js';
import { describeSandbox } from '../../workflows/text/setup.js';
import { formatDuration } from '../terminal/figures.js';
import type { Line, Tone } from '../terminal/terminal.js';

const LINE_CHARS = 160;
const RESULT_LINES = 3;
const SLOW_MS = 2_000;

const toned = (text: string, tone: Tone) => ({ text, tone });

/** What stderr says of an event, after the tool event `previous`. The main agent's own words are not among it. */
export function renderEvent(event: ConversationEvent, previous?: ConversationEvent): Line[] {
  switch (event.type) {
    case 'start': {
      const facts = `${event.model} · ${describeSandbox(event.sandbox)} · ${event.permission_mode} mode`;
      return [
        [
          toned(
            `${event.continued ? 'Continuing' : 'Starting'} ${event.conversation} in ${event.folder} · ${facts}`,
            'dim',
          ),
        ],
      ];
    }
    case 'reply':
      if (event.agent.length === 0 || event.content.trim() === '') return [];
      return [[agentPrefix(event), oneLine(event.content, LINE_CHARS)]];
    case 'tool_started':
      return [
        [agentPrefix(event), toned(`● ${oneLine(event.call.name, LINE_CHARS)} `, 'bold'), argumentsOf(event.call)],
      ];
    case 'tool_finished':
      if (isStartOf(event, previous)) return resultLines(event);
      return [
        [agentPrefix(event), toned(`↳ ${oneLine(event.call.name, LINE_CHARS)} ${argumentsOf(event.call)}`, 'dim')],
        ...resultLines(event),
      ];
    case 'interjection':
      return [[agentPrefix(event), toned(`◆ ${event.from}: `, 'yellow'), oneLine(event.text, LINE_CHARS)]];
    case 'intervention':
      return [[agentPrefix(event), toned('◆ ', 'yellow'), oneLine(event.description, 2 * LINE_CHARS)]];
    case 'retry':
      return [
        [
          toned(`The model call failed, and is tried again in ${formatDuration(event.wait_ms)}: `, 'yellow'),
          oneLine(event.reason, LINE_CHARS),
        ],
      ];
    case 'warning':
      return [[toned('warning: ', 'yellow'), event.message]];
    case 'end':
      return closingLines(event);
    default:
      return [];
  }
}

function isStartOf({ agent, call }: ConversationEventOf<'tool_finished'>, other?: ConversationEvent): boolean {
  return other?.type === 'tool_started' && other.call.id === call.id && other.agent.join() === agent.join();
}

function agentPrefix({ agent }: { agent: string[] }) {
  return toned(agent.length === 0 ? '' : `${'    '.repeat(agent.length)}[${agent.at(-1)}] `, 'dim');
}

function argumentsOf({ arguments: args }: ConversationEventOf<'tool_started'>['call']): string {
  const entries = Object.entries(args);
  const [[, only] = []] = entries;
  if (entries.length === 1 && typeof only === 'string') return oneLine(only, LINE_CHARS);
  const pairs = entries.map(([name, value]) => `${name}=${oneLine(JSON.stringify(value), LINE_CHARS / 2)}`);
  return oneLine(pairs.join(' '), LINE_CHARS);
}

function resultLines(event: ConversationEventOf<'tool_finished'>): Line[] {
  // The intervention before it has said why.
  if (isRefusedCall(event)) return [[agentPrefix(event), toned('  (refused)', 'red')]];
  const all = event.content.split('\n').filter((line) => line.trim() !== '');
  const shown = all.slice(0, RESULT_LINES).map((line) => oneLine(line, LINE_CHARS));
  const facts = [
    all.length > shown.length && count(all.length - shown.length, 'more line'),
    all.length === 0 && 'no output',
    event.is_error && 'failed',
    event.duration_ms >= SLOW_MS && formatDuration(event.duration_ms),
  ].filter(Boolean);
  if (facts.length > 0) shown.push(`(${facts.join(', ')})`);
  return shown.map((line) => [agentPrefix(event), toned(`  ${line}`, event.is_error ? 'red' : 'dim')]);
}

function closingLines(end: ConversationEventOf<'end'>): Line[] {
  const verbs: Partial<Record<typeof end.ending, [string, Tone]>> = {
    finished: ['Done', 'green'],
    interrupted: ['Interrupted', 'yellow'],
  };
  const [verb, tone] = verbs[end.ending] ?? ['Stopped', 'red'];
  const facts = [
    count(end.steps, 'step'),
    totalTokens(end.usage) > 0 && describeUsage(end.usage),
    end.cache_hit_rate !== null && `${percent(end.cache_hit_rate)} of input cached`,
    totalTokens(end.total_usage) > totalTokens(end.usage) && `in all ${describeUsage(end.total_usage)}`,
  ];
  const cause = end.ending === 'error' ? 'error: ' : `${end.ending.replaceAll('_', ' ')}: `;
  return [
    '',
    ...(end.detail ? [[toned(cause, tone), end.detail]] : []),
    [toned(verb, tone), ` · ${facts.filter(Boolean).join(' · ')}`],
    [toned('Trace:    ', 'dim'), displayPath(end.trace)],
  ];
}
