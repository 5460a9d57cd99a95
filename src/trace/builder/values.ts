import { isRecord } from '../../support/schema.js';
import type { Step } from '../trace.js';

/** An object from a file that someone else wrote. Any key may be missing, null or of the wrong type. */
export type JsonObject = Record<string, unknown>;
export type StepMetrics = NonNullable<Step['metrics']>;

export const asObject = (value: unknown): JsonObject => (isRecord(value) ? value : {});
export const asObjects = (value: unknown): JsonObject[] => (Array.isArray(value) ? value.filter(isRecord) : []);
export const asString = (value: unknown) => (typeof value === 'string' && value !== '' ? value : undefined);
export const asId = (value: unknown) => (typeof value === 'number' ? String(value) : asString(value));
export const asBoolean = (value: unknown) => (typeof value === 'boolean' ? value : undefined);

/** A count, a time or a price. Some writers put them in quotes. */
export function asAmount(value: unknown): number | undefined {
  const amount = typeof value === 'string' && value.trim() ? Number(value) : value;
  return typeof amount === 'number' && Number.isFinite(amount) && amount >= 0 ? amount : undefined;
}

export function asCount(value: unknown): number | undefined {
  const amount = asAmount(value);
  return amount && Math.round(amount);
}

export function asStrings(value: unknown): string[] | undefined {
  return Array.isArray(value) ? value.filter((item) => typeof item === 'string') : undefined;
}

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
export function contentText(content: unknown): string {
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

/** The object in a JSON text, if that is what it holds. */
export function parseJsonObject(text: string): JsonObject | undefined {
  if (!/^\s*\{/.test(text)) return undefined;
  try {
    const value = JSON.parse(text);
    return isTooDeep(value) ? undefined : value;
  } catch {
    return undefined;
  }
}

export const MAX_JSON_DEPTH = 200;

/** `JSON.parse` takes any depth, but whatever walks its result would overflow the stack. */
export function isTooDeep(value: unknown, room = MAX_JSON_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (room === 0) return true;
  for (const item of Array.isArray(value) ? value : Object.values(value)) if (isTooDeep(item, room - 1)) return true;
  return false;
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
