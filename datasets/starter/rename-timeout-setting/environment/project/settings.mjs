import { readFileSync } from 'node:fs';

const readJson = (path) => JSON.parse(readFileSync(new URL(path, import.meta.url), 'utf8'));

export const declared = readJson('settings.json');
export const variableFor = (name) => `FETCHER_${name.replace(/[A-Z]/g, '_$&').toUpperCase()}`;

export function loadSettings(profile) {
  const overrides = profile ? readJson(`profiles/${profile}.json`) : {};
  const value = (name) => Number(process.env[variableFor(name)] ?? overrides[name] ?? declared[name].default);
  return Object.fromEntries(Object.keys(declared).map((name) => [name, value(name)]));
}
