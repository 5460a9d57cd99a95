// Reads JSON that another program wrote, such as a server's reply or an agent's log. Nothing here throws: a value of
// the wrong type reads as absent.

import { isRecord } from './schema.js';

/** Any key may be missing, null or of the wrong type. */
export type JsonObject = Record<string, unknown>;

export const asObject = (value: unknown): JsonObject => (isRecord(value) ? value : {});
export const asObjects = (value: unknown): JsonObject[] => (Array.isArray(value) ? value.filter(isRecord) : []);
/** An empty string is absent too. */
export const asString = (value: unknown) => (typeof value === 'string' && value !== '' ? value : undefined);
export const stringOrEmpty = (value: unknown): string => asString(value) ?? '';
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

/** Unlike `asCount`, it takes no number in quotes. */
export function countOrZero(value: unknown): number {
  return typeof value === 'number' && value > 0 && value <= Number.MAX_SAFE_INTEGER ? Math.round(value) : 0;
}

export function asStrings(value: unknown): string[] | undefined {
  return Array.isArray(value) ? value.filter((item) => typeof item === 'string') : undefined;
}

/** Undefined when the text is not JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The object in a JSON text, if that is what it holds. */
export function parseJsonObject(text: string): JsonObject | undefined {
  const value = /^\s*\{/.test(text) ? tryParseJson(text) : undefined;
  return isRecord(value) && !isTooDeep(value) ? value : undefined;
}

export const MAX_JSON_DEPTH = 200;

/** `JSON.parse` takes any depth, but whatever walks its result would overflow the stack. */
export function isTooDeep(value: unknown, room = MAX_JSON_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (room === 0) return true;
  for (const item of Array.isArray(value) ? value : Object.values(value)) if (isTooDeep(item, room - 1)) return true;
  return false;
}

/** Copies plain JSON data with every string, keys included, passed through `change`. */
export function mapStrings<T>(value: T, change: (text: string) => string): T {
  if (typeof value === 'string') return change(value) as T;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change)) as T;
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapStrings(item, change)])) as T;
}
