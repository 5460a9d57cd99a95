import path from 'node:path';
import { InputError } from '../support/errors.js';
import { isRecord, schemaFault } from '../support/schema.js';
import { parseYaml } from '../support/yaml.js';
import { MEMORY_FILES, REGISTRATION_FILES, RULES_FILES } from './components.js';
import { type Registration, registrationFormat, toolDescriptionFormat } from './registration.js';
import { harnessId, type Snapshot, textOf } from './snapshot.js';

export const MODULE_EXTENSIONS = ['.ts', '.js', '.mts', '.mjs'];
export const MODEL_KEY = /^(llm(_config)?|model(_name)?|api_key|base_url|temperature|reasoning_effort|max_tokens)$/;

/** An export of a workspace module, and the parameters that it is given. */
export interface Binding {
  file: string;
  /** The first of these that the module exports is used. */
  exports: string[];
  params: Record<string, unknown>;
}

export interface HarnessTool extends Binding {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  descriptionFile: string;
}

/** What a workspace asks for. None of its code has been run. */
export interface Harness {
  id: string;
  files: Snapshot;
  registrationFile?: string;
  rulesFiles: string[];
  rules: string;
  memoryFiles: string[];
  memory: string;
  tools: HarnessTool[];
  middleware: (Binding & { name: string })[];
}

export type HarnessCode = Pick<Harness, 'files' | 'tools' | 'middleware'>;

/** Throws an `InputError` that names the workspace file at fault. */
export function readHarness(files: Snapshot): Harness {
  const registrationFile = REGISTRATION_FILES.find((file) => files.has(file));
  const registration = registrationFile ? readRegistration(files, registrationFile) : registerByConvention(files);
  const source = registrationFile ?? 'The workspace';
  if (registration.skills?.length || registration.sub_agents?.length) {
    throw new InputError(`${source} has skills or sub-agents, which ahe's agent cannot run. Remove them.`);
  }
  const rulesFiles = registration.system_prompt
    ? [existing(files, registration.system_prompt, `${source}: system_prompt`)]
    : RULES_FILES.filter((file) => files.has(file));
  const rules = joinText(files, rulesFiles);
  if (!rules)
    throw new InputError(`The workspace has no system rules. Write them in ${rulesFiles[0] ?? RULES_FILES[0]}.`);
  const memoryFiles = MEMORY_FILES.filter((file) => files.has(file));
  const tools = (registration.tools ?? []).map((entry) => readTool(files, entry, source));
  const twice = tools.find((tool, index) => tools.findIndex(({ name }) => name === tool.name) !== index);
  if (twice) throw new InputError(`${source} has two tools named ${twice.name}. Remove or rename one.`);
  const middleware = (registration.middlewares ?? [])
    .filter((entry) => entry.enabled !== false)
    .map((entry) => bind(files, entry.import, entry.params, source))
    .map((binding) => ({ ...binding, name: path.posix.parse(binding.file).name }));
  const memory = joinText(files, memoryFiles);
  return { id: harnessId(files), files, registrationFile, rulesFiles, rules, memoryFiles, memory, tools, middleware };
}

function readRegistration(files: Snapshot, file: string): Registration {
  const content = parseYaml(textOf(files, file) ?? '', file) ?? {};
  const modelKey = Object.keys(isRecord(content) ? content : {}).find((key) => MODEL_KEY.test(key));
  if (modelKey) {
    throw new InputError(`${file} sets ${modelKey}, but the model is fixed: its settings live in ahe.yaml. Remove it.`);
  }
  return registrationFormat.parse(content, file);
}

function registerByConvention(files: Snapshot): Registration {
  const matching = (pattern: RegExp) => [...files.keys()].sort().flatMap((file) => pattern.exec(file)?.[1] ?? []);
  return {
    tools: matching(/^tool_descriptions\/([^/]+)\.tool\.yaml$/).map((name) => ({ name, binding: `tools/${name}` })),
    middlewares: matching(/^(middleware\/[^/_][^/]*\.m?[jt]s)$/).map((file) => ({ import: file })),
    skills: matching(/^skills\/([^/]+)\/SKILL\.md$/),
    sub_agents: matching(/^sub_agents\/([^/]+)\/(?:config|agent)\.yaml$/),
  };
}

function readTool(files: Snapshot, entry: NonNullable<Registration['tools']>[number], source: string): HarnessTool {
  const named = entry.description_path ?? entry.yaml_path ?? `tool_descriptions/${entry.name}.tool.yaml`;
  const file = existing(files, named, `${source}: the description of ${entry.name}`);
  const { name, description, input_schema } = toolDescriptionFormat.parse(
    parseYaml(textOf(files, file) ?? '', file),
    file,
  );
  if (name !== entry.name) {
    throw new InputError(`${file} names the tool ${name}, but it is registered as ${entry.name}. Use one name.`);
  }
  const fault = input_schema.type === 'object' ? schemaFault(input_schema) : 'it must have "type: object"';
  if (fault) throw new InputError(`${file}: input_schema is not a usable JSON Schema: ${fault}.`);
  const binding = bind(files, entry.binding, entry.params, source);
  return { ...binding, name, description, inputSchema: input_schema, descriptionFile: file };
}

/** Reads `tools.shell:run` or `./tools/shell.ts:run`. */
function bind(files: Snapshot, reference: string, params: Binding['params'] | null = null, source: string): Binding {
  const [module = '', exported] = reference.split(':');
  const stems = [path.posix.normalize(module), module.replaceAll('.', '/')];
  const file = stems
    .flatMap((stem) => [stem, ...MODULE_EXTENSIONS.map((extension) => stem + extension)])
    .find((candidate) => files.has(candidate) && MODULE_EXTENSIONS.includes(path.extname(candidate)));
  if (!file) {
    throw new InputError(
      `${source} needs ${reference}, but there is no such .ts or .js file. ` +
        'A binding like tools.shell:run means the export `run` of tools/shell.ts.',
    );
  }
  return { file, exports: exportsFor(file, exported), params: params ?? {} };
}

/** With no export named: the default, or the file's namesake. */
export function exportsFor(file: string, exported?: string): string[] {
  const stem = path.posix.parse(file).name;
  const camelCase = stem.replace(/[-_](.)/g, (_, letter: string) => letter.toUpperCase());
  return exported ? [exported] : [...new Set(['default', stem, camelCase])];
}

function existing(files: Snapshot, named: string, what: string): string {
  const file = path.posix.normalize(named);
  if (files.has(file)) return file;
  throw new InputError(`${what} is ${named}, which is not a file in the workspace. Add the file, or mend the path.`);
}

function joinText(files: Snapshot, names: readonly string[]): string {
  return names.flatMap((file) => textOf(files, file)?.trim() || []).join('\n\n');
}
