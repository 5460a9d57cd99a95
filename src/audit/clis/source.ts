import type { Definition } from '../../harness/external/loading/definitions.js';
import type { LoadFault, SettingKeys } from '../../harness/external/loading/loading.js';
import type { PluginRoot } from '../../harness/external/loading/scripts.js';
import { type AgentSettings, parseSettings } from '../../harness/external/settings.js';
import { linesInJson } from '../../support/formats/json.js';
import { linesInYaml } from '../../support/formats/yaml.js';
import { type Finding, fromFault } from '../finding.js';
import type { HarnessScan } from '../scan.js';

/** Settings that may start hooks and MCP servers: a file of their own, front matter, or part of a plugin's manifest. */
export interface SettingsSource {
  file: string;
  content: AgentSettings;
  lineOf(keys: SettingKeys): number;
  plugin?: PluginRoot;
  /** Another CLI reads it too, so an event or a tool that this one lacks is no fault. */
  isForSeveralClis?: boolean;
}

/** Nothing if the file is not there. If it does not parse, that is added to `findings`. */
export function readSettingsSource(scan: HarnessScan, file: string, findings: Finding[]): SettingsSource | undefined {
  const text = scan.read(file);
  if (text === undefined) return undefined;
  try {
    const lineOf = (keys: SettingKeys) => (file.endsWith('.toml') ? lineInToml(text, keys) : linesInJson(text)(keys));
    return { file, content: parseSettings(file, text), lineOf };
  } catch (fault) {
    findings.push(fromFault('broken-registration', file, fault));
    return undefined;
  }
}

/** The first line that leads furthest along the keys. The parser keeps no places. */
function lineInToml(text: string, keys: SettingKeys): number {
  const namesIn = (dotted: string) =>
    (dotted.match(/"[^"]*"|'[^']*'|[\w-]+/g) ?? []).map((name) => name.replace(/["']/g, ''));
  const lastIndexes = new Map<string, number>();
  let table: SettingKeys = [];
  let best = { depth: 0, line: 1 };
  for (const [index, line] of text.split('\n').entries()) {
    const [, brackets, header, key] = /^\s*(?:(\[\[?)([\w."' -]+)\]|([\w."' -]+)=)/.exec(line) ?? [];
    if (header) {
      table = [];
      for (const [at, name] of namesIn(header).entries()) {
        const list = [...table, name].join('\0');
        if (brackets === '[[' && at === namesIn(header).length - 1)
          lastIndexes.set(list, (lastIndexes.get(list) ?? -1) + 1);
        table.push(name, ...[lastIndexes.get(list) ?? []].flat());
      }
    }
    const here = [...table, ...namesIn(key ?? '')];
    const depth = [...keys, null].findIndex((each, at) => each !== here[at]);
    if (depth > best.depth) best = { depth, line: index + 1 };
  }
  return best.line;
}

export function frontMatterSource({ file, keys: { hooks }, source = '', isNote }: Definition): SettingsSource[] {
  return hooks && !isNote ? [{ file, content: { hooks }, lineOf: (keys) => 1 + linesInYaml(source)(keys) }] : [];
}

export function toFinding(
  { rule, severity, file, keys, line, problem, fix }: LoadFault,
  source?: SettingsSource,
): Finding {
  return { rule, severity, file, line: keys ? source?.lineOf(keys) : line, message: problem, fix };
}
