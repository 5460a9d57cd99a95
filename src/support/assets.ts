import { readFileSync } from 'node:fs';
import { chmod, cp, readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { substitute } from './text/text.js';

/** A file that ships with ahe, by its path from the package's root. */
export function assetPath(relative: string): string {
  return fileURLToPath(new URL(`../../${relative}`, import.meta.url));
}

export function readAsset(relative: string): string {
  return readFileSync(assetPath(relative), 'utf8');
}

/** Copies a folder for the user to edit, which they can do even if ahe's own files are read-only. */
export async function copyAsset(relative: string, destination: string): Promise<void> {
  await cp(assetPath(relative), destination, { recursive: true, dereference: true });
  for (const entry of ['', ...(await readdir(destination, { recursive: true }))]) {
    const file = path.join(destination, entry);
    await chmod(file, (await stat(file)).mode | 0o200);
  }
}

export function renderPrompt(name: string, variables: Record<string, string | number> = {}): string {
  return substitute(readAsset(`prompts/${name}.md`), (variable) => {
    if (!(variable in variables)) throw new Error(`prompts/${name}.md uses {{ ${variable} }}, which was not supplied`);
    return String(variables[variable]);
  }).trim();
}
