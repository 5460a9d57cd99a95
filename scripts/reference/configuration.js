import { code, pageFrom, table } from './markdown.js';

/** The page of config keys, from the JSON Schema that checks ahe.yaml. */
export function configurationPage(schema) {
  const entries = Object.entries(schema.properties);
  const hasKeys = ([, definition]) => keysOf(definition).length > 0;
  const listed = new Set();
  return pageFrom('configuration.md', [
    '## Top-level keys',
    table(
      ['Key', 'Meaning'],
      entries.filter((entry) => !hasKeys(entry)).map(([key, definition]) => [code(key), meaningOf(definition)]),
    ),
    ...entries.filter(hasKeys).map(([key, definition]) => {
      const rows = rowsBelow(key, definition, listed);
      return [`## ${key}`, meaningOf(definition), rows.length > 0 && table(['Key', 'Meaning'], rows)];
    }),
  ]);
}

/** Those of a map, or of each item of a list. */
function keysOf(definition) {
  return Object.entries(definition.properties ?? definition.items?.properties ?? {});
}

/** The keys of a model or a hook recur in several places, whose descriptions say so. Each is listed once. */
function rowsBelow(parent, definition, listed) {
  return keysOf(definition).flatMap(([key, below]) => {
    const name = `${parent}${definition.items ? '[]' : ''}.${key}`;
    const meaning = meaningOf(below);
    if (parent.includes('.') && listed.has(`${key} ${meaning}`)) return [];
    listed.add(`${key} ${meaning}`);
    return [[code(name), meaning], ...rowsBelow(name, below, listed)];
  });
}

function meaningOf({ description, enum: choices = [] }) {
  if (!description) throw new Error('A key of the config has no description. Give it one in src/config/schema/.');
  const isSaid = choices.every((choice) => description.includes(code(choice)));
  return isSaid ? description : `${description} One of ${choices.map(code).join(', ')}.`;
}
