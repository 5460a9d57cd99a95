import { existsSync } from 'node:fs';
import path from 'node:path';
import { locateProject } from '../../config/project.js';
import { REGISTRATION_FILES, RULES_FILES } from '../../harness/components.js';
import { WorkTree } from '../../harness/git/git.js';
import { cliCandidatesInSubfolders } from '../../harness/profiles/cli-candidates.js';
import { factOfEveryCli } from '../../harness/profiles/cli-facts.js';
import type { Profile } from '../../harness/profiles/profiles.js';
import { agentOfProfile, type InitAgent } from './agent-choice.js';

const AGENT_MARKER_FILES = ['.openclaw', '.hermes', 'IDENTITY.md', 'tool_descriptions'];
/** A folder with any of these already holds a harness. */
export const HARNESS_MARKER_FILES = [...REGISTRATION_FILES, ...RULES_FILES, ...AGENT_MARKER_FILES];

/** A committed subfolder has one too, and a new folder inside a repository has none. */
export async function hasHistory(dir: string): Promise<boolean> {
  return (await (await WorkTree.find(dir))?.hasFolderAt('HEAD')) ?? false;
}

/** The project's config, in which the workspace is `dir` itself if that holds a harness, and else `workspace/`. */
export async function locateFolders(dir: string, isRepository: boolean, named?: Profile, wanted?: InitAgent) {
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
