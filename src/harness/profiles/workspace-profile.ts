import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Agent } from '../../config/agent.js';
import { CLI_NAMES, type CliName, isCliName } from '../../config/agent-clis.js';
import { InputError } from '../../support/errors.js';
import { COMPONENTS } from '../components.js';
import { collectFilesToInspect } from '../external/collect.js';
import { pluginFoldersAmong } from '../external/loading/plugin-folders.js';
import { isOfProject, withNestedPlaces } from '../external/nested.js';
import { profileInEffect } from '../external/places.js';
import { externalRolesOf } from '../external/roles.js';
import { readableSettings } from '../external/settings.js';
import { layoutSpecFor } from '../external/spec.js';
import { type FileTree, treeOnDisk } from '../file-tree.js';
import type { LayoutSpec } from '../harness.js';
import {
  type CliCandidate,
  cliCandidatesAtRoot,
  cliCandidatesInSubfolders,
  cliCandidatesWith,
} from './cli-candidates.js';
import { cliFacts, cliFactsOf } from './cli-facts.js';
import { componentIn, detectProfile, isRegistration, loadProfile, type Profile } from './profiles.js';

interface WorkspaceConfig {
  workspace: string;
  agent?: Agent;
  /** The config's. */
  profile?: string;
}

export interface WorkspaceProfile {
  profile: Profile;
  reason?: string;
  /** Nothing in the workspace points to any profile. */
  isGuess?: boolean;
  /** The files that the agent is given only when it works in their subfolder. */
  inSubfolders?: string[];
}

/** The profile by which a workspace is audited and its edits are told apart. One that is `named` beats the config. */
export async function profileOfWorkspace(
  project: WorkspaceConfig,
  named?: string,
  tree = treeOnDisk(project.workspace),
): Promise<WorkspaceProfile> {
  const { workspace, agent = { name: 'ahe' } } = project;
  const chosen = named ?? project.profile;
  const spec =
    named && agent.name !== 'command' ? undefined : await layoutSpecFor({ agent, workspace, profile: chosen });
  if (spec) return withFilesInUse(spec, tree);
  const { profile, reason, mark } = chosen
    ? { profile: await loadProfile(chosen), reason: undefined, mark: undefined }
    : await detectProfile(workspace);
  const isExternal = isCliName(profile.name) || profile.nested;
  return { ...(isExternal ? await withFilesInUse({ profile }, tree) : { profile }), reason, isGuess: !chosen && !mark };
}

/** That profile and, unless one was chosen, those of the other agent CLIs that the workspace has files for. */
export async function profilesOfWorkspace(
  project: WorkspaceConfig,
  named?: string,
  tree = treeOnDisk(project.workspace),
): Promise<[WorkspaceProfile, ...WorkspaceProfile[]]> {
  const { workspace } = project;
  const first = await profileOfWorkspace(project, named, tree);
  if (named ?? project.profile) return [first];
  const isCli = isCliName(first.profile.name);
  // Outside a CLI's project, an AGENTS.md is the rules of the agent whose workspace this is.
  const marked = await cliCandidatesWith(workspace, async (name) =>
    markersOf(name).filter((file) => isCli || !componentIn(first.profile, file)),
  );
  // Where several CLIs are at work, an AGENTS.md may be for any that reads it.
  const [sole, another] = isCli ? await cliCandidatesAtRoot(workspace) : [];
  const isExplained = (name: string) =>
    sole && !another && name !== sole.agent && cliFactsOf({ name }).marks?.some((mark) => exists(tree, mark));
  const isBare = first.isGuess && !first.profile.check.system_rules?.files.some((file) => exists(tree, file));
  const found = isBare && marked.length === 0 ? await candidatesWithoutMarkers(tree) : marked;
  const others: WorkspaceProfile[] = [];
  for (const { agent, files } of found.filter(({ agent }) => agent !== first.profile.name && !isExplained(agent)))
    others.push({
      ...(await withFilesInUse({ profile: await loadProfile(agent) }, tree)),
      reason: `it has ${files[0]}`,
    });
  const [other, ...rest] = others;
  return other && (isBare || (first.reason && isExplained(first.profile.name))) ? [other, ...rest] : [first, ...others];
}

const exists = ({ dir }: FileTree, file: string) => existsSync(path.join(dir, file));

function markersOf(name: CliName): string[] {
  const { marks, loading } = cliFacts(name);
  return [...marks, ...(loading?.plugins ? [loading.plugins.manifest] : [])];
}

/** By settings alone, a subfolder's rules, a plugin in a subfolder, or a mark that is a link and leads nowhere. */
async function candidatesWithoutMarkers(tree: FileTree): Promise<CliCandidate[]> {
  const nested = await cliCandidatesInSubfolders(tree.dir, tree);
  const all = await tree.projectFiles((folder) => isOfProject(tree, folder));
  const atTop = await tree.list('');
  const candidates: CliCandidate[] = [];
  for (const agent of CLI_NAMES) {
    const { marks, loading } = cliFacts(agent);
    const manifest = loading?.plugins?.manifest;
    const files = [
      ...[...marks, ...(await loadProfile(agent)).registration].filter((file) => atTop.has(file)),
      ...(nested.find((each) => each.agent === agent)?.files ?? []),
      ...(manifest ? pluginFoldersAmong(all, manifest).map((folder) => `${folder}/${manifest}`) : []),
    ];
    if (files.length > 0) candidates.push({ agent, files });
  }
  return candidates;
}

/** The places of all the agent CLIs that work in a repository. A workspace of any other layout has only its own. */
export function combineProfiles(first: Profile, others: readonly Profile[]): Profile {
  const all = structuredClone(first);
  for (const { registration, nested = [], check } of isCliName(first.name) ? others : []) {
    all.registration.push(...registration);
    all.nested = [...new Set([...(all.nested ?? []), ...nested])];
    for (const component of COMPONENTS)
      for (const kind of ['files', 'dirs'] as const)
        all.check[component]?.[kind].push(...(check[component]?.[kind] ?? []));
  }
  return all;
}

/** Adds what an external agent reads elsewhere, such as imported rules. A harness too large to collect adds nothing. */
async function withFilesInUse(spec: LayoutSpec, tree: FileTree): Promise<WorkspaceProfile> {
  const files = await collectFilesToInspect(tree, spec).catch((error) =>
    error instanceof InputError ? undefined : Promise.reject(error),
  );
  const inEffect = profileInEffect(spec.profile, files ?? { has: (file) => exists(tree, file) });
  const profile = await withNestedPlaces(inEffect, tree);
  const settings = spec.is_assumed || !files ? new Map() : readableSettings(files, inEffect);
  const rolesUnder = (each: Profile) => externalRolesOf(files ?? new Map(), { ...spec, profile: each }, settings);
  const roles = [...rolesUnder(inEffect)].filter(([file]) => spec.is_assumed || !isRegistration(profile, file));
  if (spec.is_assumed) {
    // Its own program says what such an agent needs, and describes its tools.
    profile.registration = [];
    delete profile.check.tool_descriptions;
    for (const check of Object.values(profile.check)) check.required = false;
  }
  for (const [file, component] of roles) {
    if (componentIn(profile, file)) continue;
    profile.check[component] ??= { files: [], dirs: [], extensions: [], indicators: [], required: false, weight: 0 };
    profile.check[component].files.push(file);
  }
  // A CLI's own facts say what it sends.
  if (isCliName(profile.name)) return { profile };
  const atTop = rolesUnder({ ...inEffect, nested: undefined });
  return { profile, inSubfolders: roles.flatMap(([file]) => (atTop.has(file) ? [] : file)) };
}
