import { mkdirSync, writeFileSync } from 'node:fs';
import { messages } from './messages.mjs';

const { de, nl } = messages;
de['reports.moved'] = de['reports.moved'].replace('{count}', '{anzahl}');
nl['notes.found'] = nl['notes.found'].replace('{count}', '{c\u043eunt}');
nl['tasks.send'] = nl['tasks.sent'];
delete nl['tasks.sent'];

mkdirSync('locales');
for (const [language, texts] of Object.entries(messages)) {
  writeFileSync(`locales/${language}.json`, `${JSON.stringify(texts, null, 2)}\n`);
}
