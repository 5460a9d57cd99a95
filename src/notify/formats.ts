import type { NotifyConfig } from '../config/schema/schema.js';
import { parseJsonObject } from '../support/formats/lenient-json.js';
import { clip, oneLine } from '../support/text/text.js';

export interface RunNotification {
  event: 'round_finished' | 'run_finished' | 'run_stopped';
  run: string;
  title: string;
  lines: string[];
  /** Further keys, for a program. */
  data: object;
}

export interface WebhookFormat {
  payload(message: RunNotification): object;
  /** What is wrong, in a reply whose status says that all is well. */
  problemInReply?(reply: string): string | undefined;
}

/** Feishu takes 20 KB, and a character may be three bytes. */
const MAX_CHARS = 5000;
/** Escaped, a line of this length still fits in a section. */
const MAX_LINE_CHARS = 500;
const SLACK_SECTION_CHARS = 3000;

/** In `plain_text` neither service makes a mention, a link or a style of anything. */
const slack: WebhookFormat = {
  payload({ title, lines }) {
    const section = (text: string) => ({ type: 'section', text: { type: 'plain_text', text, emoji: false } });
    const sections = [escapeForSlack(title), ...inSections(shortened(lines).map(escapeForSlack))];
    return { text: sections[0], blocks: sections.map(section) };
  },
};

const feishu: WebhookFormat = {
  payload({ event, title, lines }) {
    const plain = (text: string) => ({ tag: 'plain_text', content: text.replaceAll('<', '＜') });
    const template = { round_finished: 'blue', run_finished: 'green', run_stopped: 'red' }[event];
    const elements = [{ tag: 'div', text: plain(shortened(lines).join('\n')) }];
    return { msg_type: 'interactive', card: { header: { title: plain(title), template }, elements } };
  },
  problemInReply(reply) {
    const { code, StatusCode, msg, StatusMessage } = fieldsOf(reply);
    const status = code ?? StatusCode;
    if (status === undefined) return "its reply is not a Feishu bot's";
    return status === 0 ? undefined : `it answered with the code ${status}: ${msg ?? StatusMessage}`;
  },
};

const json: WebhookFormat = {
  payload: ({ event, run, title, lines, data }) => ({ event, run, title, text: lines.join('\n'), ...data }),
};

export function formatFor(url: URL, named: NotifyConfig['format']): WebhookFormat {
  if (named) return { slack, feishu, json }[named];
  if (/(^|\.)slack(-gov)?\.com$/.test(url.hostname)) return slack;
  return /(^|\.)(feishu\.cn|larksuite\.com|larkoffice\.com)$/.test(url.hostname) ? feishu : json;
}

function shortened(lines: readonly string[]): string[] {
  const text = lines.map((line) => (line.length > MAX_LINE_CHARS ? oneLine(line, MAX_LINE_CHARS) : line)).join('\n');
  return clip(text, MAX_CHARS).split('\n');
}

function escapeForSlack(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** Slack refuses a whole message for one section that is too long or empty. */
function inSections(lines: readonly string[]): string[] {
  const sections: string[] = [];
  for (const line of lines) {
    const fits = sections.length > 0 && `${sections.at(-1)}\n${line}`.length <= SLACK_SECTION_CHARS;
    sections.push(fits ? `${sections.pop()}\n${line}` : line);
  }
  return sections.filter((section) => section.trim() !== '');
}

function fieldsOf(reply: string): Record<string, unknown> {
  return parseJsonObject(reply) ?? {};
}
