import { type CliName, isCliName } from '../../config/agent-clis.js';
import {
  type CliCandidate,
  cliCandidatesAtRoot,
  cliCandidatesInSubfolders,
} from '../../harness/profiles/cli-candidates.js';
import { detectProfile } from '../../harness/profiles/profiles.js';
import { InputError } from '../../support/errors.js';

const inWords = (items: string[]) => new Intl.ListFormat('en-GB').format(items);

export type InitAgent = 'ahe' | CliName;

export interface AgentChoice {
  agent: InitAgent;
  /** Completes "because ...". */
  reason: string;
}

export type AskForAgent = (candidates: readonly CliCandidate[]) => Promise<InitAgent>;

/** By the files in `workspace`. Only in a repository are several candidates left to the user. */
export async function chooseAgent(workspace: string, isRepository: boolean, ask?: AskForAgent): Promise<AgentChoice> {
  const { profile, mark } = await detectProfile(workspace);
  const atTop = isCliName(profile.name) ? await cliCandidatesAtRoot(workspace) : [];
  const candidates = isRepository && !mark ? await cliCandidatesInSubfolders(workspace) : atTop;
  const found = candidates.find(({ agent }) => agent === profile.name) ?? candidates[0];
  if (!found) {
    const reason = mark
      ? `the project has ${mark}`
      : 'there are no files for another agent, such as AGENTS.md, and it works with any model';
    return { agent: 'ahe', reason };
  }
  if (candidates.length === 1 || !isRepository)
    return { agent: found.agent, reason: `the project has ${inWords(found.files)}` };
  if (ask) return { agent: await ask(candidates), reason: 'you chose it' };
  throw new InputError(
    `This repository has files for several agents: ${inWords(candidates.map(describeCandidate))}. ` +
      `Say whose harness to evolve with ${candidates.map(({ agent }) => `--agent ${agent}`).join(' or ')}. Nothing was written.`,
  );
}

export function describeCandidate({ agent, files }: CliCandidate): string {
  return `${agent} (${files.join(', ')})`;
}
