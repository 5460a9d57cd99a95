import { existsSync } from 'node:fs';
import path from 'node:path';
import { type Agent, isCli } from '../../config/agent.js';
import { isCliName } from '../../config/agent-clis.js';
import type { LayoutSpec } from '../harness.js';
import { loadProfile } from '../profiles/profiles.js';
import { isProjectRoot } from '../snapshot.js';
import { isCodeFile, pathsInCommand } from './mentions.js';

const PROJECT_MARKERS = [
  '.git',
  'src',
  'package.json',
  'pyproject.toml',
  'Cargo.toml',
  'go.mod',
  'pom.xml',
  'Makefile',
];

/** Nothing for the built-in agent, and for those with no harness. */
export async function layoutSpecFor(config: {
  agent: Agent;
  profile?: string;
  workspace: string;
}): Promise<LayoutSpec | undefined> {
  const { agent, profile: named, workspace } = config;
  if (isCli(agent)) return { profile: await loadProfile(agent.name) };
  if (agent.name !== 'command') return undefined;
  return {
    profile: await loadProfile(named ?? 'generic'),
    command: agent.command,
    // A CLI's profile describes a project that the agent works in, and never a folder of the agent's own.
    is_whole: !isCliName(named) && isOwnFolder(workspace, agent.command),
    is_assumed: named === undefined,
  };
}

/** An agent may have a repository and a build file of its own. Its program then lies at the top. */
function isOwnFolder(dir: string, command: string): boolean {
  const has = (file: string) => existsSync(path.join(dir, file));
  const holdsProgram = pathsInCommand(command).some((file) => isCodeFile(file) && !file.includes('/') && has(file));
  return !isProjectRoot(dir) && (holdsProgram || !PROJECT_MARKERS.some(has));
}
