import { existsSync } from 'node:fs';
import { lstat, mkdir, readdir, readFile } from 'node:fs/promises';
import path from 'node:path';
import { stringify } from 'yaml';
import { chooseLayout } from '../../agent/layouts.js';
import { type Agent, protocolOf } from '../../config/agent.js';
import { isCliName } from '../../config/agent-clis.js';
import type { Config } from '../../config/config.js';
import { locateProject, MINED_TASKS } from '../../config/project.js';
import { type Component, REGISTRATION_FILES, RULES_FILES } from '../../harness/components.js';
import { WorkTree } from '../../harness/git/git.js';
import { registerByConvention } from '../../harness/load/load.js';
import { cliCandidatesInSubfolders } from '../../harness/profiles/cli-candidates.js';
import { factOfEveryCli } from '../../harness/profiles/cli-facts.js';
import {
  componentIn,
  detectProfile,
  loadProfile,
  PROFILE_NAMES,
  type Profile,
} from '../../harness/profiles/profiles.js';
import { fileText, readSnapshot, type Snapshot } from '../../harness/snapshot.js';
import { assetPath, copyAsset, readAsset } from '../../support/assets.js';
import { isGitSource } from '../../support/dataset-source.js';
import { encodeEdited } from '../../support/edited-text.js';
import { InputError, inputFaultOf } from '../../support/errors.js';
import { displayPath, ifPresent, readTextIfPresent, walk, writeAtomically } from '../../support/files.js';
import { substitute } from '../../support/text.js';
import { type AskForAgent, chooseAgent, type InitAgent } from './agent-choice.js';
import { ignoreDotEnv } from './gitignore.js';
import { PAPER_GUIDE, presetFiles } from './preset.js';

const SEED_RULES = 'systemprompt.md';
const SEED_TOOL = 'tools/shell.ts';
const AGENT_MARKER_FILES = ['.openclaw', '.hermes', 'IDENTITY.md', 'tool_descriptions'];
const HARNESS_MARKER_FILES = [...REGISTRATION_FILES, ...RULES_FILES, ...AGENT_MARKER_FILES];
const RULES_NAMES: Record<string, string> = { openclaw: 'AGENTS.md' };
const COMPONENT_TEMPLATES: Partial<Record<Component, string>> = {
  skills: 'skills/check-your-work/SKILL.md',
  long_term_memory: 'MEMORY.md',
};
const OPENAI_KEY_ADVICE = '# The key comes from OPENAI_API_KEY, in the environment or in .env.';
const USUAL_KEY_ADVICE =
  `${OPENAI_KEY_ADVICE}\n# For Anthropic, set ANTHROPIC_API_KEY, and \`api: anthropic\` in place of base_url.\n` +
  '# For Google, set GEMINI_API_KEY, and `api: gemini` in place of base_url.';
/** By the one protocol that the agent speaks. */
const KEY_ADVICE: Record<string, string> = {
  anthropic:
    '# The key comes from ANTHROPIC_API_KEY, in the environment or in .env.\n' +
    '# For another server, set ANTHROPIC_BASE_URL too, or base_url with `api: anthropic` and LLM_API_KEY.',
  gemini:
    '# The key comes from GEMINI_API_KEY, in the environment or in .env. A Google login does not work here.\n' +
    "# For another server that speaks Gemini's protocol, set GOOGLE_GEMINI_BASE_URL too, or base_url with LLM_API_KEY.",
  chat: `${OPENAI_KEY_ADVICE}\n# Another server must speak the Chat Completions API.`,
  responses: `${OPENAI_KEY_ADVICE}\n# Another server must speak the Responses API.`,
};

export interface InitOptions {
  dir?: string;
  /** A name or a file. By default, the one that fits what is there. */
  profile?: string;
  /** Whose harness to evolve. By default, the agent that the folder has files for. */
  agent?: InitAgent;
  /** `paper` writes the set-up of the AHE paper, in a folder that has no ahe.yaml and no harness. */
  preset?: 'paper';
  /** Decides in a repository that has files for several agents. Without it, that is an error. */
  ask?: AskForAgent;
}

export interface InitReport {
  dir: string;
  workspace: string;
  agent: string;
  /** Why that agent. It completes "because ...". */
  agent_reason: string;
  /** The folder is a git repository with a history, so it gets no starter tasks. Without a preset, they are to be mined. */
  is_repository: boolean;
  profile: string;
  preset?: 'paper';
  /** Relative to `dir`. No file that was there is changed, but for an ahe.yaml that lacked a harness and a .gitignore that lacked `.env`. */
  created: string[];
  /** Why the agent cannot run this workspace, if it cannot. */
  obstacle?: string;
}

/** Makes a folder a project that `ahe evolve` runs in. A harness that is already there becomes its workspace. */
export async function init(options: InitOptions = {}): Promise<InitReport> {
  const dir = path.resolve(options.dir ?? '.');
  if (options.preset !== undefined) return initPreset(dir, { ...options, preset: options.preset });
  const named = options.profile === undefined ? undefined : await loadProfile(options.profile);
  if (named && options.agent && (agentOfProfile(named)?.name ?? 'ahe') !== options.agent)
    throw new InputError(`--profile ${options.profile} is not for --agent ${options.agent}. Pass only one of them.`);
  await mkdir(dir, { recursive: true });
  const isRepository = await hasHistory(dir);
  const config = await locateFolders(dir, isRepository, named, options.agent);
  const { workspace, dataset, runs } = config;
  const unfinished = await readMiningOnlyConfig(config);
  const { agent, reason } = await resolveAgent(
    unfinished ? { ...config, file: undefined } : config,
    named,
    isRepository,
    options,
  );
  const configured = agentOfProfile(agent)?.name ?? config.profile;
  const profile = named ?? (configured ? await loadProfile(configured) : await profileFor(workspace, options.agent));

  const { created, add, addText, ignoreInGit } = createFileAdder(dir);
  for (const [file, text] of await (agent.name === 'ahe' ? missingSeedFiles : starterRules)(workspace, profile))
    await addText(path.join(workspace, file), text);
  if (!isRepository && !isGitSource(dataset)) await add(dataset, () => copyAsset('datasets/starter', dataset));
  const isBuiltIn = PROFILE_NAMES.some((name) => name === (options.profile ?? profile.name));
  const profileValue = isBuiltIn ? profile.name : JSON.stringify(path.relative(dir, options.profile ?? ''));
  const values: Record<string, string> = {
    workspace: path.relative(dir, workspace) || '.',
    kind: agent.name === 'ahe' ? `profile: ${profileValue}` : `agent: ${agent.name}`,
    dataset: isRepository ? `${MINED_TASKS}  # \`ahe tasks mine\` writes them` : 'datasets/starter',
    key: KEY_ADVICE[protocolOf(agent) ?? ''] ?? USUAL_KEY_ADVICE,
  };
  if (unfinished && config.file) {
    const text = `${unfinished.replace(/\n?$/, '\n')}workspace: ${values.workspace}\n${values.kind}\n`;
    await writeAtomically(config.file, encodeEdited(text, await readFile(config.file)));
    created.push('ahe.yaml');
  }
  await addText(
    path.join(dir, 'ahe.yaml'),
    substitute(readAsset('templates/init/ahe.yaml'), (name) => values[name]),
  );
  await ignoreInGit(runs);
  const layout = await chooseLayout({ ...config, agent });
  const obstacle = await inputFaultOf(layout.read(workspace).then(layout.load));
  const choice = { agent: agent.name, agent_reason: reason, is_repository: isRepository };
  return { dir, workspace, ...choice, profile: profile.name, created, obstacle };
}

async function initPreset(dir: string, options: InitOptions & { preset: 'paper' }): Promise<InitReport> {
  const { guide, config } = await presetFiles(dir, { ...options, marks: HARNESS_MARKER_FILES });
  await mkdir(dir, { recursive: true });
  const workspace = path.join(dir, 'workspace');
  const { created, addText, ignoreInGit } = createFileAdder(dir);
  const seed = await readSnapshot(assetPath('workspace'));
  for (const file of seed.keys()) await addText(path.join(workspace, file), fileText(seed, file) ?? '');
  await addText(path.join(dir, PAPER_GUIDE), guide);
  await ignoreInGit(path.join(dir, 'runs'));
  // Last, as the preset refuses a folder that has one.
  await addText(path.join(dir, 'ahe.yaml'), config);
  const choice = { agent: 'ahe', agent_reason: 'the paper preset is for it', is_repository: await hasHistory(dir) };
  return { dir, workspace, ...choice, profile: 'generic', preset: options.preset, created };
}

/** Makes only files that are not there, and lists them. */
function createFileAdder(dir: string) {
  const created: string[] = [];
  const add = async (file: string, make: () => Promise<unknown>) => {
    if (await ifPresent(lstat(file))) return;
    await make();
    created.push(path.relative(dir, file));
  };
  const addText = (file: string, text: string) => add(file, () => writeAtomically(file, text));
  const ignoreInGit = async (runs: string) => {
    if (await ignoreDotEnv(dir)) created.push('.gitignore');
    // A folder of that name may hold the user's own files, which git must go on seeing.
    if (!existsSync(runs)) await addText(path.join(runs, '.gitignore'), '*\n');
  };
  return { created, add, addText, ignoreInGit };
}

/** The text of an ahe.yaml that `ahe tasks mine` began, and that says nothing yet of a harness. */
async function readMiningOnlyConfig({ file, mine }: Config): Promise<string | undefined> {
  const text = file && mine ? await readTextIfPresent(file) : undefined;
  return text && !/^(workspace|agent|profile|extends):|^\{/m.test(text) ? text : undefined;
}

/** A committed subfolder has one too, and a new folder inside a repository has none. */
async function hasHistory(dir: string): Promise<boolean> {
  return (await (await WorkTree.find(dir))?.hasFolderAt('HEAD')) ?? false;
}

async function resolveAgent(
  { file, agent, workspace }: Config,
  named: Profile | undefined,
  isRepository: boolean,
  { agent: wanted, ask }: InitOptions,
): Promise<{ agent: Agent; reason: string }> {
  if (file && wanted && wanted !== agent.name) {
    throw new InputError(
      `${displayPath(file)} is for the ${agent.name} agent, and init changes no file. ` +
        `Delete it and run this again, or write \`agent: ${wanted}\` and the harness's \`workspace\` in it.`,
    );
  }
  if (file) return { agent, reason: 'ahe.yaml is for it' };
  if (wanted) return { agent: { name: wanted }, reason: '--agent names it' };
  if (named) return { agent: agentOfProfile(named) ?? agent, reason: `the profile is ${named.name}` };
  const choice = await chooseAgent(workspace, isRepository, ask);
  return { agent: { name: choice.agent }, reason: choice.reason };
}

/** An agent CLI's profile has its name. */
function agentOfProfile({ name }: { name: string }): Agent | undefined {
  return isCliName(name) ? { name } : undefined;
}

/** An external agent can run with no harness at all, so only an empty folder is given one. */
async function starterRules(workspace: string, profile: Profile): Promise<Map<string, string>> {
  const [file] = profile.check.system_rules?.files ?? [];
  const isEmpty = ((await ifPresent(readdir(workspace))) ?? []).length === 0;
  return new Map(file && isEmpty ? [[file, readAsset('templates/init/rules.md')]] : []);
}

async function locateFolders(dir: string, isRepository: boolean, named?: Profile, wanted?: InitAgent) {
  const marks = [...HARNESS_MARKER_FILES, ...factOfEveryCli('marks'), ...(named?.check.system_rules?.files ?? [])];
  const config = await locateProject({ dir });
  const isAgentFolder =
    agentOfProfile(named ?? { name: wanted ?? config.agent.name }) ||
    marks.some((name) => existsSync(path.join(dir, name))) ||
    (isRepository && !named && !wanted && (await cliCandidatesInSubfolders(dir)).length > 0);
  return {
    ...config,
    workspace: config.workspace === dir && !isAgentFolder ? path.join(dir, 'workspace') : config.workspace,
  };
}

async function profileFor(workspace: string, wanted?: InitAgent): Promise<Profile> {
  const { profile } = await detectProfile(workspace);
  return wanted === 'ahe' && agentOfProfile(profile) ? loadProfile('generic') : profile;
}

/** The seed's parts that the workspace has nothing in place of, and whatever else its profile requires. */
async function missingSeedFiles(workspace: string, profile: Profile): Promise<Map<string, string>> {
  const existing = await listShallowFiles(workspace);
  const present = new Set(existing.map((file) => componentIn(profile, file)));
  const seed = await readSnapshot(assetPath('workspace'));
  const files = new Map<string, string>();
  const rulesFile =
    RULES_NAMES[profile.name] ?? (componentIn(profile, SEED_RULES) ? SEED_RULES : profile.check.system_rules?.files[0]);
  if (!present.has('system_rules') && rulesFile) files.set(rulesFile, fileText(seed, SEED_RULES) ?? '');
  for (const [component, file] of Object.entries(COMPONENT_TEMPLATES) as [Component, string][]) {
    if (profile.check[component]?.required && !present.has(component))
      files.set(file, readAsset(`templates/init/${file}`));
  }
  const isRegistered = REGISTRATION_FILES.some((file) => existsSync(path.join(workspace, file)));
  if (!isRegistered && !existsSync(path.join(workspace, 'tool_descriptions'))) {
    for (const [file, text] of seedToolFiles(seed, profile, [...existing, ...files.keys()], files.has(SEED_RULES)))
      files.set(file, text);
  }
  return files;
}

/** The seed's tool and its registration, fitted around what the workspace already has. */
function seedToolFiles(
  seed: Snapshot,
  profile: Profile,
  others: readonly string[],
  hasSeedRules: boolean,
): Map<string, string> {
  const stem = others.some((file) => /^tools\/shell(\.\w+$|\/|$)/.test(file)) ? 'ahe_shell' : 'shell';
  const files = new Map<string, string>();
  for (const file of seed.keys())
    if (file !== SEED_RULES) files.set(file === SEED_TOOL ? `tools/${stem}.ts` : file, fileText(seed, file) ?? '');

  let registration = (files.get('code_agent.yaml') ?? '').replace('tools.shell:', `tools.${stem}:`);
  // With no system_prompt named, every file of rules is read.
  if (!hasSeedRules) registration = registration.replace(/^system_prompt:.*\n/m, '');
  // These load by convention now, and a registration that left them out would switch them off.
  const { middlewares, skills, sub_agents } = registerByConvention(others);
  const found = profile.name === 'generic' ? { middlewares, skills, sub_agents } : { skills };
  if (Object.values(found).some(Boolean)) registration += `\n${stringify(found)}`;
  return files.set('code_agent.yaml', registration);
}

/** The files that lie no deeper than a component's do. */
async function listShallowFiles(workspace: string): Promise<string[]> {
  const files: string[] = [];
  if (!existsSync(workspace)) return files;
  const isTooFar = (file: string) => file.split('/').length > 4 || /(^|\/)(\.git|node_modules)$/.test(file);
  for await (const entry of walk(workspace, isTooFar)) files.push(entry.path);
  return files;
}
