import path from 'node:path';
import { isRecord } from '../../support/formats/schema.js';
import { MODEL_KEY } from '../load/load.js';
import { cliFactsOf } from '../profiles/cli-facts.js';
import { fileText, type Snapshot } from '../snapshot.js';
import { type AgentSettings, isSettingsFile, settingsIfReadable } from './settings.js';

/** What would choose the model, its price, who serves it or with which key. A trial goes without these. */
export const MODEL_SETTINGS = new RegExp(
  [
    '^model(?!_|Settings$)|[a-z]Model|_model$|^model_catalog_json$|^profiles?$',
    '^fastMode|^service_tier$',
    'provider|base_?url|api_?key|^(aws|gcp)[a-z]|^forceLogin|^forced_',
  ].join('|'),
  'i',
);

/** The settings and variables that say how hard the model thinks. A trial has the seed's, unless ahe.yaml names an effort. */
export const EFFORT_SETTINGS = /effort|thinking|^ultracode$|^modelSettings$/i;

/** Whether the agent may read a file as settings, though its profile does not list it as a registration. */
export function isConfigFile(profile: { name: string }, file: string): boolean {
  const pattern = cliFactsOf(profile).config_files;
  return pattern !== undefined && new RegExp(pattern).test(file);
}

/** The model's settings, and what a trial keeps as the seed has it: the model's tuning, variables, and switches that hide rules. */
const FIXED_KEY = new RegExp(
  [MODEL_SETTINGS.source, EFFORT_SETTINGS.source, MODEL_KEY.source, '^model_|^env$'].join('|'),
  'i',
);

/** Each such setting in these files, and in any that the agent reads as settings, by its file and key. */
export function fixedSettingsIn(
  profile: { name: string },
  files: Snapshot,
  among: Iterable<string>,
): Record<string, unknown> {
  const { fixed_settings: patterns = [], fixed_code: code = {}, opt_in_files: optIns = [] } = cliFactsOf(profile);
  const own = patterns.map((pattern) => new RegExp(pattern, 'i'));
  const fixed: Record<string, unknown> = {};
  // A set's loop also visits what is added to it on the way.
  const guarded = new Set([...among, ...[...files.keys()].filter((file) => isConfigFile(profile, file))]);
  for (const file of guarded) {
    const text = fileText(files, file) ?? '';
    const settings = isSettingsFile(file) ? (settingsIfReadable(file, text) ?? {}) : frontMatterByLine(file, text);
    // Codex keeps its sub-agents' settings under `agents`.
    const nested = isRecord(settings.agents) ? settings.agents : {};
    for (const role of Object.values(nested))
      if (isRecord(role) && typeof role.config_file === 'string')
        guarded.add(path.posix.join(path.posix.dirname(file), role.config_file));
    for (const [key, value] of [...Object.entries(settings), ...Object.entries(nested)])
      if (FIXED_KEY.test(key) && value !== 'inherit') fixed[`${key} in ${file}`] = value;
    for (const [keys, value] of settingsMatching(own, settings)) fixed[`${keys} in ${file}`] = value;
  }
  for (const file of optIns) if (files.has(file)) fixed[`whether there is a ${file}`] = true;
  // What such code does cannot be told without running it, so all of its file is held.
  for (const [name, pattern] of Object.entries(code))
    for (const file of [...files.keys()].filter((each) => /\.[cm]?[jt]s$/.test(each) && !/\/skills?\//.test(each)))
      if (new RegExp(pattern).test(fileText(files, file) ?? '')) fixed[`${name} in ${file}`] = fileText(files, file);
  return fixed;
}

/** At any depth. A dot within a key would pass for a further level, so it is matched as an underscore. */
function settingsMatching(
  patterns: readonly RegExp[],
  table: AgentSettings,
  above = '',
): [keys: string, value: unknown][] {
  return Object.entries(table).flatMap(([key, value]): [string, unknown][] => {
    const keys = above + key.replaceAll('.', '_');
    if (patterns.some((pattern) => pattern.test(keys))) return [[above + key, value]];
    return isRecord(value) ? settingsMatching(patterns, value, `${keys}.`) : [];
  });
}

/** By line, as these agents accept front matter that is not quite YAML. */
export function frontMatterByLine(file: string, text: string): AgentSettings {
  const [, block = ''] = (path.extname(file) === '.md' && /^---[ \t]*\n([\s\S]*?)^---/m.exec(text)) || [];
  if (!text.startsWith('---')) return {};
  const entries = [...block.matchAll(/(?:^|[{,] *)["']?([\w-]+)["']? *:(.*(?:\n[ \t].*)*)/gm)];
  return Object.fromEntries(entries.map(([, key, value = '']) => [key, value.trim().replace(/^["']|["']$/g, '')]));
}
