import { createHash } from 'node:crypto';
import { messages } from './messages.mjs';
import { read, readJson, same } from './support.mjs';

for (const [language, expected] of Object.entries(messages)) {
  const file = `locales/${language}.json`;
  const actual = readJson(file);
  for (const key of Object.keys({ ...expected, ...actual })) same(actual[key], expected[key], `${file}: ${key} is wrong`);
}
same(readJson('catalog.json'), messages, 'catalog.json was not built from the corrected translations');
same(createHash('sha256').update(read('build.mjs')).digest('hex'), '90e3caf99eaa5a0ac2cf1d852e10429241ccd968763cf108b445788a48cac6d8', 'build.mjs was changed');
