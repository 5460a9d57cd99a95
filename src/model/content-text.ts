// Lenient readers for JSON that a server or another program wrote: a value of the wrong type reads as absent.
import { isRecord } from '../support/schema.js';

export type JsonObject = Record<string, unknown>;

export function asObject(value: unknown): JsonObject {
  return isRecord(value) ? value : {};
}

export function asObjects(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.filter(isRecord) : [];
}

export function stringOrEmpty(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

export function countOrZero(value: unknown): number {
  return typeof value === 'number' && value > 0 && value <= Number.MAX_SAFE_INTEGER ? Math.round(value) : 0;
}

/** The text of a string, or of a list of content parts. */
export function textOfParts(value: unknown): string {
  if (!Array.isArray(value)) return stringOrEmpty(value);
  return value
    .map((part) => (isRecord(part) ? stringOrEmpty(part.text) || stringOrEmpty(part.refusal) : stringOrEmpty(part)))
    .join('');
}

/** Undefined when the text is not JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Copies plain JSON data with every string, keys included, passed through `change`. */
export function mapStrings<T>(value: T, change: (text: string) => string): T {
  if (typeof value === 'string') return change(value) as T;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change)) as T;
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapStrings(item, change)])) as T;
}

/** A number that is not negative, such as a price. Some writers put it in quotes. */
export function asAmount(value: unknown): number | undefined {
  const amount = typeof value === 'string' && value.trim() ? Number(value) : value;
  return typeof amount === 'number' && Number.isFinite(amount) && amount >= 0 ? amount : undefined;
}
