// `ahe init`: works out whose harness a folder holds, and adds only the files that it lacks.

import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import { chooseLayout } from '../../agent/layouts.js';
import { loadProfile } from '../../harness/profiles/profiles.js';
import { fileText, readSnapshot } from '../../harness/snapshot.js';
import { assetPath, copyAsset } from '../../support/assets.js';
import { InputError, inputFaultOf } from '../../support/errors.js';
import { isGitSource } from '../../support/services/dataset-source.js';
import { type AskForAgent, agentOfProfile, chooseAgent, chooseProfile, type InitAgent } from './agent-choice.js';
import { readMiningOnlyConfig, writeConfigFile } from './config-file.js';
import { createFileAdder } from './file-adder.js';
import { HARNESS_MARKER_FILES, hasHistory, locateFolders } from './folders.js';
import { missingHarnessFiles } from './harness-files.js';
import { PAPER_GUIDE, presetFiles } from './preset.js';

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
  const miningOnlyText = await readMiningOnlyConfig(config);
  const stated = miningOnlyText ? { ...config, file: undefined } : config;
  const { agent, reason } = await chooseAgent(stated, named, isRepository, options);
  const profile = named ?? (await chooseProfile(config, agent, options.agent));

  const adder = createFileAdder(dir);
  for (const [file, text] of await missingHarnessFiles(workspace, profile, agent))
    await adder.addText(path.join(workspace, file), text);
  if (!isRepository && !isGitSource(dataset)) await adder.add(dataset, () => copyAsset('datasets/starter', dataset));
  const givenProfile = options.profile;
  await writeConfigFile({ dir, config, agent, profile, givenProfile, isRepository, miningOnlyText }, adder);
  await adder.ignoreInGit(runs);

  const layout = await chooseLayout({ ...config, agent });
  const obstacle = await inputFaultOf(layout.read(workspace).then(layout.load));
  const choice = { agent: agent.name, agent_reason: reason, is_repository: isRepository };
  return { dir, workspace, ...choice, profile: profile.name, created: adder.created, obstacle };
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
