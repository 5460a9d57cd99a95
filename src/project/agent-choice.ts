import { existsSync } from 'node:fs';
import path from 'node:path';
import { nestedPlaces } from '../harness/outside/nested.js';
import { treeOnDisk } from '../harness/outside/tree.js';
import { detectProfile, loadProfile } from '../harness/profile.js';
import { InputError } from '../support/errors.js';

export type InitAgent = 'ahe' | 'claude-code' | 'codex';

const MARKS = {
  'claude-code': ['CLAUDE.md', '.claude'],
  codex: ['AGENTS.md', '.codex', '.agents'],
} as const;

/** An agent that a folder has files for. */
export interface Candidate {
  agent: InitAgent;
  files: string[];
}

export interface AgentChoice {
  agent: InitAgent;
  /** Completes "because ...". */
  reason: string;
}

export type AskForAgent = (candidates: readonly Candidate[]) => Promise<InitAgent>;

/** By the files in `workspace`. Only in a repository are two candidates left to the user. */
export async function chooseAgent(workspace: string, isRepository: boolean, ask?: AskForAgent): Promise<AgentChoice> {
  const { profile, mark } = await detectProfile(workspace);
  const candidates = (['claude-code', 'codex'] as const)
    .map((agent) => ({ agent, files: MARKS[agent].filter((file) => existsSync(path.join(workspace, file))) }))
    .filter(({ files }) => files.length > 0);
  const found = candidates.find(({ agent }) => agent === profile.name);
  if (!found) {
    const nested = isRepository && !mark ? await choiceBySubfolders(workspace) : undefined;
    if (nested) return nested;
    const reason = mark ? `the project has ${mark}` : 'there is no CLAUDE.md or AGENTS.md, and it works with any model';
    return { agent: 'ahe', reason };
  }
  if (candidates.length === 1 || !isRepository)
    return { agent: found.agent, reason: `the project has ${found.files.join(' and ')}` };
  if (ask) return { agent: await ask(candidates), reason: 'you chose it' };
  throw new InputError(
    `This repository has files for two agents: ${candidates.map(describeCandidate).join(' and ')}. ` +
      'Say whose harness to evolve with --agent claude-code or --agent codex. Nothing was written.',
  );
}

export async function choiceBySubfolders(workspace: string): Promise<AgentChoice | undefined> {
  if (!existsSync(workspace)) return undefined;
  for (const agent of ['claude-code', 'codex'] as const) {
    const places = await nestedPlaces(treeOnDisk(workspace), await loadProfile(agent));
    const place = places.find((each) => existsSync(path.join(workspace, each)));
    if (place) return { agent, reason: `the project has ${place}` };
  }
  return undefined;
}

export function describeCandidate({ agent, files }: Candidate): string {
  return `${agent} (${files.join(', ')})`;
}
