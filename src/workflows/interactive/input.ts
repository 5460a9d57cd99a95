import { tryParseJson } from '../../support/formats/lenient-json.js';
import { isRecord, Schema } from '../../support/formats/schema.js';
import { type ConversationInput, INPUTS } from './events.js';

const FORMATS = new Map(Object.entries(INPUTS).map(([type, schema]) => [type, new Schema<ConversationInput>(schema)]));

/** Reads one line that a program sent to `ahe run --json`, or says what is wrong with it. */
export function parseInputLine(line: string): ConversationInput | { type: 'invalid'; problem: string } {
  const invalid = (problem: string) => ({ type: 'invalid', problem }) as const;
  const message = tryParseJson(line);
  if (!isRecord(message)) return invalid('it is not a JSON object');
  const format = FORMATS.get(String(message.type));
  if (!format) return invalid(`type must be one of: ${[...FORMATS.keys()].join(', ')}`);
  return format.accepts(message) ? message : invalid(format.problems(message).join('; '));
}
