import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import path from 'node:path';
import { stringify } from 'yaml';
import type { Agent } from '../../config/agent.js';
import { type Component, REGISTRATION_FILES } from '../../harness/components.js';
import { registerByConvention } from '../../harness/load/load.js';
import { componentIn, type Profile } from '../../harness/profiles/profiles.js';
import { fileText, readSnapshot, type Snapshot } from '../../harness/snapshot.js';
import { assetPath, readAsset } from '../../support/assets.js';
import { ifPresent, walk } from '../../support/files/files.js';

const SEED_RULES = 'systemprompt.md';
const SEED_TOOL = 'tools/shell.ts';
const RULES_NAMES: Record<string, string> = { openclaw: 'AGENTS.md' };
const COMPONENT_TEMPLATES: Partial<Record<Component, string>> = {
  skills: 'skills/check-your-work/SKILL.md',
  long_term_memory: 'MEMORY.md',
};

/** The files to add so that `agent` has a harness, by their paths in the workspace. */
export function missingHarnessFiles(workspace: string, profile: Profile, agent: Agent): Promise<Map<string, string>> {
  return (agent.name === 'ahe' ? missingSeedFiles : starterRules)(workspace, profile);
}

/** An external agent can run with no harness at all, so only an empty folder is given one. */
async function starterRules(workspace: string, profile: Profile): Promise<Map<string, string>> {
  const [file] = profile.check.system_rules?.files ?? [];
  const isEmpty = ((await ifPresent(readdir(workspace))) ?? []).length === 0;
  return new Map(file && isEmpty ? [[file, readAsset('templates/init/rules.md')]] : []);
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
