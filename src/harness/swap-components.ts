import path from 'node:path';
import { stringify } from 'yaml';
import { isRecord } from '../support/formats/schema.js';
import { parseYaml } from '../support/formats/yaml.js';
import { type Component, componentOf } from './components.js';
import { type Harness, registerByConvention } from './load/load.js';
import { isIsolateModule } from './load/references.js';
import { fileText, type Snapshot } from './snapshot.js';

/** What can be moved between harnesses. A tool's description and its code are of no use apart. */
export const COMPONENT_GROUPS = {
  system_rules: { components: ['system_rules'], keys: ['system_prompt'] },
  tools: { components: ['tool_descriptions', 'tool_implementations'], keys: ['tools', 'mcp_servers'] },
  middleware: { components: ['middleware'], keys: ['middlewares', 'hooks', 'permissions'] },
  skills: { components: ['skills'], keys: ['skills'] },
  sub_agents: { components: ['sub_agents'], keys: ['sub_agents', 'max_depth'] },
  long_term_memory: { components: ['long_term_memory'], keys: [] },
  /** The files outside every component that tools and middleware import. */
  helpers: { components: [], keys: [] },
} satisfies Record<string, { components: Component[]; keys: string[] }>;

export type ComponentGroup = keyof typeof COMPONENT_GROUPS;

/** The target, with the source's files and registration for one part in place of its own. */
export function withComponentsFrom(group: ComponentGroup, source: Harness, target: Harness): Snapshot {
  const files = new Map([...target.files].filter(([file]) => groupOf(target, file) !== group));
  for (const [file, content] of source.files) {
    // A helper that the target lacks goes with any code that may import it.
    const carriers: ComponentGroup[] = target.files.has(file) ? ['helpers'] : ['tools', 'middleware', 'helpers'];
    if (groupOf(source, file) === group || (carriers.includes(group) && isHelper(source, file)))
      files.set(file, content);
  }
  const [own, given] = [registrationOf(target), registrationOf(source)];
  const merged = { ...own, ...Object.fromEntries(COMPONENT_GROUPS[group].keys.map((key) => [key, given[key]])) };
  if (JSON.stringify(merged) !== JSON.stringify(own))
    files.set(target.registrationFile ?? 'code_agent.yaml', Buffer.from(stringify(merged)));
  return files;
}

function isHelper(harness: Harness, file: string): boolean {
  if (groupOf(harness, file) || file === harness.registrationFile) return false;
  const name = path.basename(file);
  return (
    isIsolateModule(file) ||
    [...harness.files].some(([each, content]) => isIsolateModule(each) && content.includes(name))
  );
}

function groupOf({ rulesFiles, tools, middleware }: Harness, file: string): ComponentGroup | undefined {
  if (rulesFiles.includes(file)) return 'system_rules';
  if (tools.some((tool) => tool.file === file || tool.descriptionFile === file)) return 'tools';
  if (middleware.some((each) => each.file === file)) return 'middleware';
  const component = componentOf(file);
  return (Object.keys(COMPONENT_GROUPS) as ComponentGroup[]).find((group) =>
    COMPONENT_GROUPS[group].components.some((each) => each === component),
  );
}

/** What a harness with no registration loads by convention is spelt out. */
function registrationOf({ files, registrationFile }: Harness): Record<string, unknown> {
  if (!registrationFile) return registerByConvention([...files.keys()]);
  const content = parseYaml(fileText(files, registrationFile) ?? '', registrationFile);
  return isRecord(content) ? content : {};
}
