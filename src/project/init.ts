import { existsSync } from 'node:fs';
import { cp, lstat, mkdir } from 'node:fs/promises';
import path from 'node:path';
import { loadHarness } from '../agent/code-agent.js';
import { locateProject } from '../config/project.js';
import { type Component, REGISTRATION_FILES, RULES_FILES } from '../harness/components.js';
import { componentIn, detectProfile, loadProfile, PROFILE_NAMES, type Profile } from '../harness/profile.js';
import { readSnapshot, textOf } from '../harness/snapshot.js';
import { assetPath, readAsset } from '../support/assets.js';
import { InputError } from '../support/errors.js';
import { ifPresent, walk, writeAtomically } from '../support/files.js';
import { substitute } from '../support/text.js';

const SEED_RULES = 'systemprompt.md';
const RULES_NAMES: Record<string, string> = { codex: 'AGENTS.md', openclaw: 'AGENTS.md', 'claude-code': 'CLAUDE.md' };
const EXTRAS: Partial<Record<Component, string>> = {
  skills: 'skills/check-your-work/SKILL.md',
  long_term_memory: 'MEMORY.md',
};

export interface InitOptions {
  dir?: string;
  /** A name or a file. By default, the one that fits what is there. */
  profile?: string;
}

export interface InitReport {
  dir: string;
  workspace: string;
  profile: string;
  /** Relative to `dir`. No file that was there is changed. */
  created: string[];
  /** Why ahe's own agent cannot run this workspace, if it cannot. */
  obstacle?: string;
}

/** Makes a folder a project that `ahe evolve` runs in. A harness that is already there becomes its workspace. */
export async function init(options: InitOptions = {}): Promise<InitReport> {
  const dir = path.resolve(options.dir ?? '.');
  const named = options.profile === undefined ? undefined : await loadProfile(options.profile);
  await mkdir(dir, { recursive: true });
  const { workspace, dataset, profile: configured } = await placesIn(dir);
  const profile = named ?? (configured ? await loadProfile(configured) : await profileFor(workspace));

  const created: string[] = [];
  const add = async (file: string, make: () => Promise<unknown>) => {
    if (await ifPresent(lstat(file))) return;
    await make();
    created.push(path.relative(dir, file));
  };
  const addText = (file: string, text: string) => add(file, () => writeAtomically(file, text));
  for (const [file, text] of await missingFrom(workspace, profile)) await addText(path.join(workspace, file), text);
  await add(dataset, () => cp(assetPath('datasets/starter'), dataset, { recursive: true, dereference: true }));
  const isBuiltIn = PROFILE_NAMES.some((name) => name === (options.profile ?? profile.name));
  const values: Record<string, string> = {
    workspace: path.relative(dir, workspace) || '.',
    profile: isBuiltIn ? profile.name : JSON.stringify(path.relative(dir, options.profile ?? '')),
  };
  await addText(
    path.join(dir, 'ahe.yaml'),
    substitute(readAsset('templates/init/ahe.yaml'), (name) => values[name]),
  );
  await addText(path.join(dir, '.gitignore'), '.env\n');
  await addText(path.join(dir, 'runs', '.gitignore'), '*\n');
  return { dir, workspace, profile: profile.name, created, obstacle: await obstacleIn(workspace) };
}

async function placesIn(dir: string) {
  const isAgentFolder = [...REGISTRATION_FILES, ...RULES_FILES, '.claude'].some((name) =>
    existsSync(path.join(dir, name)),
  );
  const config = await locateProject({ dir });
  return {
    ...config,
    workspace: config.workspace === dir && !isAgentFolder ? path.join(dir, 'workspace') : config.workspace,
  };
}

async function profileFor(workspace: string): Promise<Profile> {
  return existsSync(workspace) ? (await detectProfile(workspace)).profile : loadProfile('generic');
}

/** The seed's parts that the workspace has nothing in place of, and whatever else its profile requires. */
async function missingFrom(workspace: string, profile: Profile): Promise<Map<string, string>> {
  const present = await componentsIn(workspace, profile);
  const seed = await readSnapshot(assetPath('workspace'));
  const files = new Map<string, string>();
  const rulesFile =
    RULES_NAMES[profile.name] ?? (componentIn(profile, SEED_RULES) ? SEED_RULES : profile.check.system_rules?.files[0]);
  if (!present.has('system_rules') && rulesFile) files.set(rulesFile, textOf(seed, SEED_RULES) ?? '');
  const isRegistered = REGISTRATION_FILES.some((file) => existsSync(path.join(workspace, file)));
  if (!isRegistered && !existsSync(path.join(workspace, 'tool_descriptions'))) {
    for (const file of seed.keys()) if (file !== SEED_RULES) files.set(file, textOf(seed, file) ?? '');
    // With no system_prompt named, every file of rules is read.
    if (!files.has(SEED_RULES))
      files.set('code_agent.yaml', files.get('code_agent.yaml')?.replace(/^system_prompt:.*\n/m, '') ?? '');
  }
  for (const [component, file] of Object.entries(EXTRAS) as [Component, string][]) {
    if (profile.check[component]?.required && !present.has(component))
      files.set(file, readAsset(`templates/init/${file}`));
  }
  return files;
}

async function componentsIn(workspace: string, profile: Profile): Promise<Set<Component | undefined>> {
  const present = new Set<Component | undefined>();
  if (!existsSync(workspace)) return present;
  const isTooFar = (file: string) => file.split('/').length > 4 || /(^|\/)(\.git|node_modules)$/.test(file);
  for await (const entry of walk(workspace, isTooFar)) present.add(componentIn(profile, entry.path));
  return present;
}

async function obstacleIn(workspace: string): Promise<string | undefined> {
  try {
    await loadHarness(await readSnapshot(workspace));
    return undefined;
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
}
