import { parse, type Tags } from 'yaml';
import { InputError, messageOf } from './errors.js';

export function parseYaml(text: string, file: string, { numbersAsText = false } = {}): unknown {
  const customTags = (tags: Tags) =>
    tags.filter((tag) => !numbersAsText || typeof tag === 'string' || !/:(int|float)$/.test(tag.tag));
  try {
    // The round trip refuses an alias that contains itself.
    return JSON.parse(JSON.stringify(parse(text, { customTags, merge: true, logLevel: 'error' })));
  } catch (error) {
    // The lines after the first quote the file, which may hold a key.
    const cause = messageOf(error).replace(/:?\n[\s\S]*/, '');
    throw new InputError(`${file} is not valid YAML: ${cause}. Mend that line and try again.`);
  }
}
