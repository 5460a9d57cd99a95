import { type AgentSettings, parseSettings, writeSettings } from '../../harness/external/settings.js';
import { fileText, type Snapshot } from '../../harness/snapshot.js';
import { asObject } from '../../support/formats/lenient-json.js';

/** A file that is absent sets nothing. */
export function readSettings(files: Snapshot, file: string): AgentSettings {
  return parseSettings(file, fileText(files, file) ?? '');
}

export function withoutKeys(settings: unknown, names: RegExp): AgentSettings {
  return Object.fromEntries(Object.entries(asObject(settings)).filter(([name]) => !names.test(name)));
}

/** Applies `edit` to a settings file, if there is one. One that it leaves alone keeps its layout and comments. */
export function editSettings(
  files: Map<string, Buffer>,
  file: string,
  edit: (settings: AgentSettings) => AgentSettings,
): void {
  const text = fileText(files, file);
  if (text === undefined) return;
  const before = readSettings(files, file);
  const after = edit(before);
  const plain = (settings: AgentSettings) => JSON.stringify(settings);
  files.set(file, Buffer.from(text.trim() && plain(before) === plain(after) ? text : writeSettings(file, after)));
}
