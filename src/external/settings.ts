import { parseSettings, type Settings, writeSettings } from '../harness/outside/settings.js';
import { fileText, type Snapshot } from '../harness/snapshot.js';
import { isRecord } from '../support/schema.js';

/** A file that is absent sets nothing. */
export function readSettings(files: Snapshot, file: string): Settings {
  return parseSettings(file, fileText(files, file) ?? '');
}

export function tableOf(value: unknown): Settings {
  return isRecord(value) ? value : {};
}

export function without(settings: unknown, names: RegExp): Settings {
  return Object.fromEntries(Object.entries(tableOf(settings)).filter(([name]) => !names.test(name)));
}

/** Applies `edit` to a settings file, if there is one. One that it leaves alone keeps its layout and comments. */
export function editSettings(files: Map<string, Buffer>, file: string, edit: (settings: Settings) => Settings): void {
  const text = fileText(files, file);
  if (text === undefined) return;
  const before = readSettings(files, file);
  const after = edit(before);
  const plain = (settings: Settings) => JSON.stringify(settings);
  files.set(file, Buffer.from(text.trim() && plain(before) === plain(after) ? text : writeSettings(file, after)));
}
