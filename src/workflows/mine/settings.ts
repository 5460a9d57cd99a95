import { existsSync } from 'node:fs';
import { readFile, realpath } from 'node:fs/promises';
import path from 'node:path';
import { parseDocument } from 'yaml';
import type { Config } from '../../config/config.js';
import { MINED_TASKS } from '../../config/project.js';
import { IMAGE_NAME } from '../../sandbox/image-sandbox.js';
import { InputError } from '../../support/errors.js';
import { displayPath, ifPresent, readTextIfPresent, writeAtomically } from '../../support/files/files.js';
import { editYaml } from '../../support/formats/yaml-edit.js';
import { encodeEdited } from '../../support/text/edited-text.js';
import { oneLine } from '../../support/text/text.js';
import { listFileIn } from './record.js';
import type { CommitFiles } from './repository/commit-files.js';
import type { Detection, Toolchain } from './toolchain/detection.js';
import { DEFAULT_IMAGE, detectToolchain } from './toolchain/toolchain.js';

const KEYS = ['image', 'setup_command', 'test_command'] as const;

export type MiningSettings = Partial<Pick<Toolchain, (typeof KEYS)[number]>>;

export function settingsIn({ image, setup_command, test_command }: Detection): MiningSettings {
  return { image: image ?? DEFAULT_IMAGE, setup_command: setup_command ?? 'true', test_command };
}

/** Projects change their runners, so a saved command that was only detected is detected again for each commit. */
export function ownSettings(
  config: Config,
  atHead: MiningSettings,
  detectedBefore: MiningSettings = {},
): MiningSettings {
  const saved = config.mine ?? {};
  const isOwn = (key: keyof MiningSettings) => saved[key] !== atHead[key] && saved[key] !== detectedBefore[key];
  const own = Object.fromEntries(KEYS.filter((key) => saved[key] && isOwn(key)).map((key) => [key, saved[key]]));
  const image = own.image ?? atHead.image ?? DEFAULT_IMAGE;
  if (!IMAGE_NAME.test(image))
    throw new InputError(`"${oneLine(image)}" is not an image's name. Fix --image or mine.image.`);
  return { ...own, image };
}

export function toolchainFor(tree: CommitFiles, own: MiningSettings): Toolchain | undefined {
  const {
    image = DEFAULT_IMAGE,
    setup_command = 'true',
    test_command,
  } = { ...settingsIn(detectToolchain(tree)), ...own };
  return test_command === undefined ? undefined : { image, setup_command, test_command };
}

export function outFolder(config: Config, flag: string | undefined): string {
  if (flag) return path.resolve(flag);
  return existsSync(listFileIn(config.dataset)) ? config.dataset : path.join(config.root, MINED_TASKS);
}

/** Keeps the file's comments, and a dataset that is already there. Gives whether the mined tasks are now the dataset. */
export async function saveSettings(config: Config, settings: MiningSettings, out: string): Promise<boolean> {
  const file = config.file ?? path.join(config.root, 'ahe.yaml');
  const text = (await readTextIfPresent(file)) ?? '';
  const document = parseDocument(text);
  const before = document.toString();
  const isTaken = config.dataset !== out && (existsSync(config.dataset) || !path.isAbsolute(config.dataset));
  if (config.dataset !== out && !isTaken) document.set('dataset', path.relative(config.root, out) || '.');
  if (!document.get('mine')) document.set('mine', document.createNode({}));
  for (const key of KEYS)
    if (settings[key] !== document.getIn(['mine', key])) document.setIn(['mine', key], settings[key]);
  if (document.toString() === before) return !isTaken;
  const edited = editYaml(text, document) ?? document.toString({ lineWidth: 0 });
  const content = encodeEdited(edited, await ifPresent(readFile(file)));
  await writeAtomically((await ifPresent(realpath(file))) ?? file, content).catch((error) => {
    throw new InputError(`The settings cannot be saved in ${displayPath(file)}: ${oneLine(String(error))}`);
  });
  return !isTaken;
}
