import path from 'node:path';
import { stringify } from 'yaml';
import { isRecord } from '../support/schema.js';
import { parseYaml } from '../support/yaml.js';
import { type Component, componentOf } from './components.js';
import { type Harness, MODULE_EXTENSIONS } from './harness.js';
import { type Snapshot, textOf } from './snapshot.js';

/** What can be moved between harnesses. A tool's description and its code are of no use apart. */
export const PARTS = {
  system_rules: { components: ['system_rules'], key: 'system_prompt' },
  tools: { components: ['tool_descriptions', 'tool_implementations'], key: 'tools' },
  middleware: { components: ['middleware'], key: 'middlewares' },
  skills: { components: ['skills'], key: 'skills' },
  sub_agents: { components: ['sub_agents'], key: 'sub_agents' },
  long_term_memory: { components: ['long_term_memory'], key: undefined },
  /** The files outside every component that tools and middleware import. */
  helpers: { components: [], key: undefined },
} satisfies Record<string, { components: Component[]; key?: string }>;

export type Part = keyof typeof PARTS;

/** The host, with the donor's files and registration for one part in place of its own. */
export function transplant(part: Part, donor: Harness, host: Harness): Snapshot {
  const files = new Map([...host.files].filter(([file]) => partOf(host, file) !== part));
  for (const [file, content] of donor.files) {
    // A helper that the host lacks goes with any code that may import it.
    const carriers: Part[] = host.files.has(file) ? ['helpers'] : ['tools', 'middleware', 'helpers'];
    if (partOf(donor, file) === part || (carriers.includes(part) && isHelper(donor, file))) files.set(file, content);
  }
  const { key } = PARTS[part];
  const [own, given] = [registrationOf(host), registrationOf(donor)];
  if (key && JSON.stringify(own[key]) !== JSON.stringify(given[key]))
    files.set(host.registrationFile ?? 'code_agent.yaml', Buffer.from(stringify({ ...own, [key]: given[key] })));
  return files;
}

function isHelper(harness: Harness, file: string): boolean {
  if (partOf(harness, file) || file === harness.registrationFile) return false;
  const isModule = (each: string) => MODULE_EXTENSIONS.includes(path.extname(each));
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
function registrationOf({ files, registrationFile, tools, middleware }: Harness): Record<string, unknown> {
  if (registrationFile) {
    const content = parseYaml(textOf(files, registrationFile) ?? '', registrationFile);
    return isRecord(content) ? content : {};
  }
  return {
    tools: tools.map(({ name, file }) => ({ name, binding: file })),
    middlewares: middleware.length > 0 ? middleware.map(({ file }) => ({ import: file })) : undefined,
  };
}
