// A node:test reporter that writes the lines of results.txt. Node's JUnit reporter does not say which file a test is in.
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';

export default async function* (events) {
  const titles = new Map();
  for await (const { type, data } of events) {
    if (!['test:start', 'test:pass', 'test:fail'].includes(type) || !data.file) continue;
    const file = relative('.', data.file.startsWith('file:') ? fileURLToPath(data.file) : data.file);
    const isWholeFile = relative('.', data.name) === file;
    titles.set(file, [...(titles.get(file) ?? []).slice(0, data.nesting), data.name]);
    if (type === 'test:start' || data.details?.type === 'suite') continue;
    const status = data.skip || data.todo ? 'skip' : type.slice('test:'.length);
    const name = isWholeFile ? file : [file, ...titles.get(file)].join(' > ');
    yield `${status}\t${name.replace(/\s+/g, ' ')}\n`;
  }
}
