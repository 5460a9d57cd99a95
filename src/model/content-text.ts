import { stringOrEmpty } from '../support/formats/lenient-json.js';
import { isRecord } from '../support/formats/schema.js';

/** The text of a string, or of a list of content parts. */
export function textOfParts(value: unknown): string {
  if (!Array.isArray(value)) return stringOrEmpty(value);
  return value
    .map((part) => (isRecord(part) ? stringOrEmpty(part.text) || stringOrEmpty(part.refusal) : stringOrEmpty(part)))
    .join('');
}
