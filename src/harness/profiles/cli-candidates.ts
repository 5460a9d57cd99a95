// The agent CLIs that a repository has files for.

import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { CLI_NAMES, type CliName } from '../../config/agent-clis.js';
import { ifPresent, isAtOrBelow } from '../../support/files/files.js';
import { nestedPlaces } from '../external/nested.js';
import { namedRulesOf, profilePaths } from '../external/places.js';
import { treeOnDisk } from '../file-tree.js';
import { isInPlaces } from '../paths.js';
import { cliFacts, cliFactsOf, factOfEveryCli } from './cli-facts.js';
import { loadProfile } from './profiles.js';

/** Conventions that several CLIs follow. */
const SHARED_MARKERS = ['AGENTS.md', '.agents'];

/** An agent that a folder has files for. */
export interface CliCandidate {
  agent: CliName;
  files: string[];
}

/** A marker such as AGENTS.md is no sign of one CLI if another, which the project surely uses, reads it too. */
export async function cliCandidatesAtRoot(workspace: string): Promise<CliCandidate[]> {
  const marked = await cliCandidatesWith(workspace, async (agent) => cliFacts(agent).marks);
  const certain = marked.filter(({ files }) => files.some((file) => !SHARED_MARKERS.includes(file)));
  const read = (await Promise.all(certain.map(({ agent }) => placesReadBy(agent, workspace)))).flat();
  const isRead = (mark: string) => read.some((place) => isAtOrBelow(mark, place));
  return marked.filter((candidate) => certain.includes(candidate) || !candidate.files.every(isRead));
}

async function placesReadBy(agent: string, workspace: string): Promise<string[]> {
  const profile = await loadProfile(agent);
  const file = cliFactsOf(profile).named_rules?.file ?? '';
  const settings = file ? await ifPresent(readFile(path.join(workspace, file))) : undefined;
  return [...profilePaths(profile), ...namedRulesOf(profile, new Map(settings && [[file, settings]]))];
}

/** One file in a subfolder makes a CLI a candidate, unless that file is another CLI's which this one also reads. */
export async function cliCandidatesInSubfolders(
  workspace: string,
  tree = treeOnDisk(workspace),
): Promise<CliCandidate[]> {
  if (!existsSync(workspace)) return [];
  const found = await cliCandidatesWith(workspace, async (agent) => {
    const profile = await loadProfile(agent);
    const ofOthers = factOfEveryCli('marks').filter((mark) => !cliFacts(agent).marks.includes(mark));
    return nestedPlaces(tree, { ...profile, nested: profile.nested?.filter((place) => !isInPlaces(ofOthers, place)) });
  });
  return found.map(({ agent, files }) => ({ agent, files: files.slice(0, 1) }));
}

export async function cliCandidatesWith(workspace: string, placesFor: (agent: CliName) => Promise<readonly string[]>) {
  const candidates: CliCandidate[] = [];
  for (const agent of CLI_NAMES) {
    const files = (await placesFor(agent)).filter((file) => existsSync(path.join(workspace, file)));
    if (files.length > 0) candidates.push({ agent, files });
  }
  return candidates;
}
