import { InputError } from '../errors.js';
import { secretsAmong } from '../secrets.js';

const NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const VALUE = /^[\t -~]*$/;
/** These describe the bytes of one request or reply, so no fixed value can be right. */
const RESERVED = /^(content-(length|encoding)|transfer-encoding|accept-encoding|connection|keep-alive|upgrade|expect)$/;
const PUBLIC =
  /^(accept|content-type|user-agent|http-referer|x-(openrouter-)?title|(anthropic|openai)-(beta|version))$/;
const NAMES_A_SECRET = /key|token|secret|pass|sig|auth|cookie|credential/;
const PLAIN_WORD = /^[A-Za-z][a-z]{0,14}$/;

/** Headers that the user set in `source`, with their names in lower case. An empty one is left out. */
export function checkedHeaders(headers: Record<string, string>, source: string): Record<string, string> {
  const entries = Object.entries(headers).map(([name, value]) => [name.trim().toLowerCase(), value.trim()] as const);
  for (const [name, value] of entries) {
    // Neither is quoted until the name is seen to be one, as it may be a misplaced secret.
    if (!NAME.test(name)) throw new InputError(`${source} has a header whose name is not valid. Write it like X-Team.`);
    if (RESERVED.test(name)) throw new InputError(`${source} sets ${name}, which ahe sets itself. Remove it.`);
    if (!VALUE.test(value))
      throw new InputError(`In ${source}, ${name} has a line break or a character that is not ASCII. Copy it again.`);
  }
  return Object.fromEntries(entries.filter(([, value]) => value));
}

/** One `Name: value` on each line. Anthropic's clients skip a line with no colon too. */
export function parseHeaderLines(text = ''): Record<string, string> {
  return Object.fromEntries([...text.matchAll(/^([^:\n]*):(.*)$/gm)].map(([, name, value]) => [name, value]));
}

/** Secrets are masked in the model's replies too, so masking a word such as `production` would spoil its work. */
export function secretsInHeaders(headers: Record<string, string> = {}): string[] {
  const values = Object.entries(headers).flatMap(([written, padded]) => {
    const [name, value] = [written.trim().toLowerCase(), padded.trim()];
    if (PUBLIC.test(name) || (PLAIN_WORD.test(value) && !NAMES_A_SECRET.test(name))) return [];
    return [value.replace(/^(Bearer|Basic|Token) +/i, '')];
  });
  return secretsAmong(values);
}

/** The headers in which model servers take a key. */
export const KEY_HEADERS = ['authorization', 'x-api-key', 'x-goog-api-key'];
