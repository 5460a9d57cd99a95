import type { Agent } from '../../config/agent.js';
import { type CliName, isCliName } from '../../config/agent-clis.js';
import type { Config } from '../../config/config.js';
import {
  type CliCandidate,
  cliCandidatesAtRoot,
  cliCandidatesInSubfolders,
} from '../../harness/profiles/cli-candidates.js';
import type { Profile } from '../../harness/profiles/profiles.js';
import { detectProfile, loadProfile } from '../../harness/profiles/profiles.js';
import { InputError } from '../../support/errors.js';
import { displayPath } from '../../support/files/files.js';

const inWords = (items: string[]) => new Intl.ListFormat('en-GB').format(items);

export type InitAgent = 'ahe' | CliName;

interface DetectedAgent {
  agent: InitAgent;
  /** Completes "because ...". */
  reason: string;
}

export type AskForAgent = (candidates: readonly CliCandidate[]) => Promise<InitAgent>;

/** The config's agent comes first, then the flags', and then the one that the folder has files for. */
export async function chooseAgent(
  { file, agent, workspace }: Config,
  named: Profile | undefined,
  isRepository: boolean,
  { agent: wanted, ask }: { agent?: InitAgent; ask?: AskForAgent },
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
  const choice = await detectAgent(workspace, isRepository, ask);
  return { agent: { name: choice.agent }, reason: choice.reason };
}

/** An agent CLI's profile has its name. */
export function agentOfProfile({ name }: { name: string }): Agent | undefined {
  return isCliName(name) ? { name } : undefined;
}

/** For when no profile is named: the agent's own, the config's, or the one that fits the workspace. */
export async function chooseProfile(config: Config, agent: Agent, wanted?: InitAgent): Promise<Profile> {
  const configured = agentOfProfile(agent)?.name ?? config.profile;
  if (configured) return loadProfile(configured);
  const { profile } = await detectProfile(config.workspace);
  return wanted === 'ahe' && agentOfProfile(profile) ? loadProfile('generic') : profile;
}

/** By the files in `workspace`. Only in a repository are several candidates left to the user. */
export async function detectAgent(workspace: string, isRepository: boolean, ask?: AskForAgent): Promise<DetectedAgent> {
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
