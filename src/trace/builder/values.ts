// The values that many trace formats write alike: times, the content of a message, and counts of tokens.

import { asAmount, asCount, asObject, asString, type JsonObject } from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import type { Step } from '../trace.js';

export type StepMetrics = NonNullable<Step['metrics']>;

/** From a date in text, or from seconds or milliseconds since 1970. */
export function asTimestamp(value: unknown): string | undefined {
  if (typeof value === 'string') return /^\d{4}-\d\d-\d\d/.test(value) ? value : undefined;
  if (typeof value !== 'number') return undefined;
  return new Date(value < 1e11 ? value * 1000 : value).toJSON() ?? undefined;
}

/** Nothing, unless both are dates and in this order. */
export function millisecondsBetween(start: unknown, end: unknown): number | undefined {
  return asAmount(Date.parse(asTimestamp(end) ?? '') - Date.parse(asTimestamp(start) ?? ''));
}

const MEDIA = /image|audio|document|file/;

/** Content as text, be it a string, a list of parts or any other value. Media is named, and its data left out. */
export function contentAsText(content: unknown): string {
  if (typeof content === 'string') return content;
  if (content === null || content === undefined) return '';
  const isPart = (part: unknown) => typeof part === 'string' || (isRecord(part) && ('type' in part || 'text' in part));
  if (!Array.isArray(content) || !content.every(isPart)) return JSON.stringify(content);
  return content.map(partText).join('\n');
}

function partText(part: string | JsonObject): string {
  if (typeof part === 'string') return part;
  const text = part.text ?? part.thinking ?? part.refusal;
  if (typeof text === 'string') return text;
  const media = MEDIA.exec(asString(part.type) ?? '')?.[0];
  if (!media) return JSON.stringify(part);
  const source = asObject(part.source);
  return `[${[media, asString(source.path) ?? asString(source.media_type)].filter(Boolean).join(' ')}]`;
}

/** Usage as ATIF, Chat Completions, Responses, Codex or Anthropic count it. Only Anthropic's input lacks the cache. */
export function readMetrics(value: unknown): StepMetrics | undefined {
  if (!isRecord(value)) return undefined;
  const cacheRead = asCount(value.cache_read_input_tokens);
  const input = asCount(value.input_tokens);
  const details = asObject(value.prompt_tokens_details ?? value.input_tokens_details);
  const metrics = {
    prompt_tokens:
      asCount(value.prompt_tokens) ??
      (input === undefined ? undefined : input + (cacheRead ?? 0) + (asCount(value.cache_creation_input_tokens) ?? 0)),
    cached_tokens: cacheRead ?? asCount(value.cached_tokens ?? value.cached_input_tokens ?? details.cached_tokens),
    completion_tokens: asCount(value.completion_tokens ?? value.output_tokens),
    cost_usd: asAmount(value.cost_usd),
  };
  return (metrics.prompt_tokens ?? metrics.completion_tokens ?? metrics.cost_usd) === undefined ? undefined : metrics;
}
