// Reads the built-in agent's harness from a snapshot: its registration, and every file that it names. No code is run.

import path from 'node:path';
import { checkPermissionsAndHooks } from '../../config/permission-rules.js';
import type { CommandHooks, Permissions } from '../../config/schema/permissions.js';
import { InputError } from '../../support/errors.js';
import { isAtOrBelow } from '../../support/files/files.js';
import { isRecord, type Schema } from '../../support/formats/schema.js';
import { parseYaml } from '../../support/formats/yaml.js';
import { MEMORY_FILES, REGISTRATION_FILES, RULES_FILES } from '../components.js';
import { fileText, harnessId, type Snapshot } from '../snapshot.js';
import {
  type HarnessMiddleware,
  type HarnessTool,
  type RegistrationSource,
  readMiddleware,
  readTool,
  registrationName,
  requireFile,
} from './bindings.js';
import { filesInCommands, isSandboxScript, rulesReference, skillReference, subAgentReference } from './references.js';
import {
  emptyRegistrationFault,
  type McpServer,
  type Registration,
  registrationFormat,
  subAgentFormat,
} from './registration.js';
import { readSkill, type Skill } from './skill.js';

export const MODEL_KEY = /^(llm(_config)?|model(_name)?|api_key|base_url|temperature|reasoning_effort|max_tokens)$/;
/** The tools through which an agent reaches its skills, memory and sub-agents. */
const BUILT_IN_TOOLS = ['load_skill', 'read_memory', 'write_memory', 'delegate'];
const DEFAULT_DEPTH = 2;
const SUB_AGENT_LIMITS = { steps: 30, seconds: 600 };

/** What one registration asks for: the main agent's, or a sub-agent's. */
export interface AgentDefinition {
  registrationFile?: string;
  rulesFiles: string[];
  rules: string;
  tools: HarnessTool[];
  mcpServers: McpServer[];
  middleware: HarnessMiddleware[];
  skills: Skill[];
  /** Each sub-agent that it may start, by name, with its config file. */
  delegates: Map<string, string>;
  permissions?: Permissions;
  hooks?: CommandHooks;
}

export interface SubAgentDefinition extends AgentDefinition {
  description: string;
  limits: { steps: number; seconds: number };
}

/** What a workspace asks for. None of its code has been run. */
export interface Harness extends AgentDefinition {
  id: string;
  files: Snapshot;
  /** The memory's index, which is in every prompt. */
  memoryFiles: string[];
  memory: string;
  /** The memory's files that are read on demand. */
  topics: string[];
  /** Every sub-agent at any depth, by its config file. */
  subAgents: Map<string, SubAgentDefinition>;
  maxDepth: number;
}

export type AgentCode = Pick<AgentDefinition, 'tools' | 'middleware'>;

export function agentsOf(harness: Harness): AgentDefinition[] {
  return [harness, ...harness.subAgents.values()];
}

/** Throws an `InputError` that names the workspace file at fault. */
export function readHarness(files: Snapshot): Harness {
  const file = REGISTRATION_FILES.find((name) => files.has(name));
  const registration = file
    ? readRegistration(files, file, registrationFormat)
    : registerByConvention([...files.keys()]);
  const main = readAgentDefinition({ files, file }, registration);
  const memoryFiles = MEMORY_FILES.filter((name) => files.has(name));
  return {
    ...main,
    id: harnessId(files),
    files,
    memoryFiles,
    memory: joinText(files, memoryFiles),
    topics: [...files.keys()].filter((name) => /^memory\/.*\.md$/.test(name)).sort(),
    subAgents: readSubAgents(files, main),
    maxDepth: registration.max_depth ?? DEFAULT_DEPTH,
  };
}

function readSubAgents(files: Snapshot, main: AgentDefinition): Map<string, SubAgentDefinition> {
  const subAgents = new Map<string, SubAgentDefinition>();
  const configs = new Set(main.delegates.values());
  // A set's loop also visits what is added to it on the way, and each file only once.
  for (const file of configs) {
    const config = readRegistration(files, file, subAgentFormat);
    const {
      description,
      max_steps: steps = SUB_AGENT_LIMITS.steps,
      timeout_sec: seconds = SUB_AGENT_LIMITS.seconds,
    } = config;
    const agent = readAgentDefinition({ files, file }, config);
    subAgents.set(file, { ...agent, description, limits: { steps, seconds } });
    for (const further of agent.delegates.values()) configs.add(further);
  }
  return subAgents;
}

function readAgentDefinition(source: RegistrationSource, registration: Registration): AgentDefinition {
  const { permissions, hooks } = registration;
  checkPermissionsAndHooks(registration, registrationName(source));
  const rules = readRules(source, registration.system_prompt);
  const tools = (registration.tools ?? []).map((entry) => readTool(source, entry));
  const mcpServers = registration.mcp_servers ?? [];
  const subAgents = registration.sub_agents ?? [];
  const skills = (registration.skills ?? []).map((entry) =>
    readSkill(source.files, requireFile(source, skillReference(entry), 'a skill')),
  );
  const named = { tools, skills, 'sub-agents': subAgents, 'MCP servers': mcpServers };
  for (const [kind, entries] of Object.entries(named)) refuseDuplicateNames(source, kind, entries);
  const taken = tools.find(({ name }) => BUILT_IN_TOOLS.includes(name));
  if (taken)
    throw new InputError(
      `${registrationName(source)} names a tool ${taken.name}, which is the name of a built-in tool. Rename it.`,
    );
  const launched = filesInCommands([hooks, mcpServers]);
  for (const file of launched) refuseMissingFile(source, file);
  // An empty script succeeds: as a tool it does nothing, and as a hook it allows everything.
  const empty = [...launched, ...tools.map(({ file }) => file)].find(
    (file) => isSandboxScript(file) && fileText(source.files, file)?.trim() === '',
  );
  if (empty)
    throw new InputError(
      `${empty} is empty, but ${registrationName(source)} runs it. Restore it, or remove its entry.`,
    );
  return {
    registrationFile: source.file,
    ...rules,
    tools,
    mcpServers,
    middleware: (registration.middlewares ?? [])
      .filter((entry) => entry.enabled !== false)
      .map((entry) => readMiddleware(source, entry.import, entry.params)),
    skills,
    delegates: new Map(
      subAgents.map((entry) => [
        entry.name,
        requireFile(source, subAgentReference(entry), `the config of ${entry.name}`),
      ]),
    ),
    permissions,
    hooks,
  };
}

function readRules(
  source: RegistrationSource,
  systemPrompt: string | undefined,
): Pick<AgentDefinition, 'rulesFiles' | 'rules'> {
  const reference = systemPrompt && rulesReference(systemPrompt);
  if (systemPrompt && !reference) return { rulesFiles: [], rules: systemPrompt.trim() };
  const folder = path.posix.dirname(source.file ?? '');
  const usual = RULES_FILES.map((file) => path.posix.join(folder, file));
  const rulesFiles = reference
    ? [requireFile(source, reference, 'system_prompt')]
    : usual.filter((file) => source.files.has(file));
  const rules = joinText(source.files, rulesFiles);
  if (rules) return { rulesFiles, rules };
  const owner = folder === '.' ? 'The workspace' : source.file;
  throw new InputError(`${owner} has no system rules. Write them in ${rulesFiles[0] ?? usual[0]}.`);
}

function readRegistration<Content>(files: Snapshot, file: string, format: Schema<Content>): Content {
  const content = parseYaml(fileText(files, file) ?? '', file);
  if (content === null && REGISTRATION_FILES.includes(file)) throw emptyRegistrationFault(file);
  const modelKey = Object.keys(isRecord(content) ? content : {}).find((key) => MODEL_KEY.test(key));
  if (modelKey) {
    throw new InputError(`${file} sets ${modelKey}, but the model is fixed: its settings live in ahe.yaml. Remove it.`);
  }
  return format.parse(content ?? {}, file);
}

export function registerByConvention(files: readonly string[]): Registration {
  const matching = (pattern: RegExp) => files.toSorted().flatMap((file) => pattern.exec(file)?.[1] ?? []);
  const lists = {
    tools: matching(/^tool_descriptions\/([^/]+)\.tool\.yaml$/).map((name) => ({ name, binding: `tools/${name}` })),
    middlewares: matching(/^(middleware\/[^/_][^/]*\.m?[jt]s)$/).map((file) => ({ import: file })),
    skills: matching(/^(skills\/[^/]+)\/SKILL\.md$/),
    sub_agents: [...new Set(matching(/^sub_agents\/([^/]+)\/(?:config|agent)\.yaml$/))].map((name) => ({ name })),
  };
  return Object.fromEntries(Object.entries(lists).filter(([, entries]) => entries.length > 0));
}

function refuseDuplicateNames(source: RegistrationSource, kind: string, entries: readonly { name: string }[]): void {
  const twice = entries.find((entry, index) => entries.findIndex(({ name }) => name === entry.name) !== index);
  if (twice)
    throw new InputError(`${registrationName(source)} has two ${kind} named ${twice.name}. Remove or rename one.`);
}

function refuseMissingFile(source: RegistrationSource, place: string): void {
  if ([...source.files.keys()].some((file) => isAtOrBelow(place, file))) return;
  throw new InputError(
    `${registrationName(source)} runs $AHE_WORKSPACE/${place}, which is not in the workspace. Add the file, or fix the path.`,
  );
}

function joinText(files: Snapshot, names: readonly string[]): string {
  return names.flatMap((file) => fileText(files, file)?.trim() || []).join('\n\n');
}
