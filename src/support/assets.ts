import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { substitute } from './text.js';

/** A file that ships with ahe, by its path from the package's root. */
export function assetPath(relative: string): string {
  return fileURLToPath(new URL(`../../${relative}`, import.meta.url));
}

export function readAsset(relative: string): string {
  return readFileSync(assetPath(relative), 'utf8');
}

export function renderPrompt(name: string, variables: Record<string, string | number> = {}): string {
  return substitute(readAsset(`prompts/${name}.md`), (variable) => {
    if (!(variable in variables)) throw new Error(`prompts/${name}.md uses {{ ${variable} }}, which was not supplied`);
    return String(variables[variable]);
  }).trim();
}
