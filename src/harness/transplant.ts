import path from 'node:path';
import { stringify } from 'yaml';
import { isRecord } from '../support/schema.js';
import { parseYaml } from '../support/yaml.js';
import { type Component, componentOf } from './components.js';
import { type Harness, registerByConvention } from './harness.js';
import { isModule } from './references.js';
import { type Snapshot, textOf } from './snapshot.js';

/** What can be moved between harnesses. A tool's description and its code are of no use apart. */
export const PARTS = {
  system_rules: { components: ['system_rules'], keys: ['system_prompt'] },
  tools: { components: ['tool_descriptions', 'tool_implementations'], keys: ['tools', 'mcp_servers'] },
  middleware: { components: ['middleware'], keys: ['middlewares', 'hooks', 'permissions'] },
  skills: { components: ['skills'], keys: ['skills'] },
  sub_agents: { components: ['sub_agents'], keys: ['sub_agents', 'max_depth'] },
  long_term_memory: { components: ['long_term_memory'], keys: [] },
  /** The files outside every component that tools and middleware import. */
  helpers: { components: [], keys: [] },
} satisfies Record<string, { components: Component[]; keys: string[] }>;

export type Part = keyof typeof PARTS;

/** The host, with the donor's files and registration for one part in place of its own. */
export function transplant(part: Part, donor: Harness, host: Harness): Snapshot {
  const files = new Map([...host.files].filter(([file]) => partOf(host, file) !== part));
  for (const [file, content] of donor.files) {
    // A helper that the host lacks goes with any code that may import it.
    const carriers: Part[] = host.files.has(file) ? ['helpers'] : ['tools', 'middleware', 'helpers'];
    if (partOf(donor, file) === part || (carriers.includes(part) && isHelper(donor, file))) files.set(file, content);
  }
  const [own, given] = [registrationOf(host), registrationOf(donor)];
  const merged = { ...own, ...Object.fromEntries(PARTS[part].keys.map((key) => [key, given[key]])) };
  if (JSON.stringify(merged) !== JSON.stringify(own))
    files.set(host.registrationFile ?? 'code_agent.yaml', Buffer.from(stringify(merged)));
  return files;
}

function isHelper(harness: Harness, file: string): boolean {
  if (partOf(harness, file) || file === harness.registrationFile) return false;
  const name = path.basename(file);
  return isModule(file) || [...harness.files].some(([each, content]) => isModule(each) && content.includes(name));
}

function partOf({ rulesFiles, tools, middleware }: Harness, file: string): Part | undefined {
  if (rulesFiles.includes(file)) return 'system_rules';
  if (tools.some((tool) => tool.file === file || tool.descriptionFile === file)) return 'tools';
  if (middleware.some((each) => each.file === file)) return 'middleware';
  const component = componentOf(file);
  return (Object.keys(PARTS) as Part[]).find((part) => PARTS[part].components.some((each) => each === component));
}

/** What a harness with no registration loads by convention is spelt out. */
function registrationOf({ files, registrationFile }: Harness): Record<string, unknown> {
  if (!registrationFile) return registerByConvention([...files.keys()]);
  const content = parseYaml(textOf(files, registrationFile) ?? '', registrationFile);
  return isRecord(content) ? content : {};
}
