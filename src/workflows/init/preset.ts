import { existsSync } from 'node:fs';
import { lstat, readdir } from 'node:fs/promises';
import path from 'node:path';
import { readSnapshot } from '../../harness/snapshot.js';
import { assetPath, readAsset } from '../../support/assets.js';
import { InputError, inputFaultOf } from '../../support/errors.js';
import { displayPath, ifPresent, isFolder } from '../../support/files/files.js';
import { oneLine } from '../../support/text/text.js';

const PRESETS = ['paper'];
export const PAPER_GUIDE = 'paper-preset.md';

interface PresetRequest {
  preset: string;
  agent?: string;
  profile?: string;
  /** The files and folders by which `init` knows an agent's folder. */
  marks: readonly string[];
}

/** The preset's files other than the seed, by their paths in `dir`. It throws where the preset cannot apply. */
export async function presetFiles(dir: string, { preset, agent = 'ahe', profile = 'generic', marks }: PresetRequest) {
  if (!PRESETS.includes(preset))
    throw new InputError(`There is no preset named "${oneLine(preset, 80)}". The presets are: ${PRESETS.join(', ')}.`);
  const other = (agent !== 'ahe' && `--agent ${agent}`) || (profile !== 'generic' && `--profile ${profile}`);
  if (other)
    throw new InputError(
      `The paper preset is for the built-in agent and its seed harness, and not ${other}. Pass only one of them.`,
    );
  const obstacle = await whyPresetCannotApply(dir, marks);
  if (obstacle) {
    throw new InputError(
      `${obstacle} Nothing was written. Give the preset a new folder, as in \`ahe init paper --preset paper\`.`,
    );
  }
  return { guide: readAsset('docs/guides/paper.md'), config: readAsset('templates/init/paper.yaml') };
}

async function whyPresetCannotApply(dir: string, marks: readonly string[]): Promise<string | undefined> {
  const shown = (name: string) => displayPath(path.join(dir, name));
  for (const name of ['ahe.yaml', 'ahe.yml'])
    if (await ifPresent(lstat(path.join(dir, name)))) return `${shown(name)} exists, and init overwrites nothing.`;
  const mark = marks.find((name) => existsSync(path.join(dir, name)));
  if (mark) return `${shown(mark)} is part of a harness, and the paper starts from the minimal seed.`;
  if (await holdsOnlySeed(path.join(dir, 'workspace'))) return undefined;
  return `${shown('workspace')} holds other files than the minimal seed, which the paper starts from.`;
}

/** Some or all of the seed's files may be there, as after an `init` that was stopped. */
async function holdsOnlySeed(workspace: string): Promise<boolean> {
  if (!(await ifPresent(lstat(workspace)))) return true;
  if (!isFolder(workspace)) return false;
  const seed = await readSnapshot(assetPath('workspace'));
  const places = [...seed.keys()].map((file) => file.split('/')[0]);
  if ((await readdir(workspace)).some((name) => !places.includes(name))) return false;
  const reading = readSnapshot(workspace);
  if (await inputFaultOf(reading)) return false;
  return [...(await reading)].every(([file, bytes]) => seed.get(file)?.equals(bytes));
}
