import { readFileSync, writeFileSync } from 'node:fs';

const load = (language) => JSON.parse(readFileSync(`locales/${language}.json`, 'utf8'));
const placeholders = (text) => (text.match(/\{.*?\}/g) ?? []).join(' ');

const catalog = { en: load('en'), de: load('de'), nl: load('nl') };
const errors = [];
for (const language of ['de', 'nl']) {
  const file = `locales/${language}.json`;
  for (const [key, text] of Object.entries(catalog[language])) {
    const source = catalog.en[key];
    const warning = text.endsWith('.') ? ' (warning: ends in a full stop, unlike the English)' : '';
    console.log(`compiling ${file} ${key.padEnd(18)} ${text.length} chars${warning}`);
    if (!source) errors.push(`${file}: ${key} is not an English key`);
    else if (placeholders(text) !== placeholders(source)) {
      errors.push(`${file}: ${key} has ${placeholders(text)} where the English has ${placeholders(source)}`);
    }
  }
  for (const key of Object.keys(catalog.en)) {
    if (!(key in catalog[language])) errors.push(`${file}: ${key} is missing`);
  }
}

for (const error of errors) console.log(`error: ${error}`);
if (errors.length) process.exitCode = 1;
else writeFileSync('catalog.json', `${JSON.stringify(catalog)}\n`);
console.log(errors.length ? 'catalog.json was not written' : 'wrote catalog.json');
