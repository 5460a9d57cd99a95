// A Dockerfile may mark one RUN line as the install of a project's dependencies. All up to that line is built once
// for every task that has the same lines and the same `dependencies/` folder. BuildKit reads the mark as an optional
// secret, so other tools build the same file in the usual way.

import { cp, readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { ifPresent, readSmallText, sha256, walk } from '../../support/files/files.js';
import type { Environment } from '../environment.js';
import { makeFolder, removeFolder } from '../temp-folders.js';

export const SECRET_ID = 'ahe-registry';
export const INSTALL_MARK = `--mount=type=secret,id=${SECRET_ID}`;
/** The only part of `environment/` that the lines up to the install can copy. */
export const DEPENDENCIES_FOLDER = 'dependencies';

export interface DependencyInstall {
  /** The same for installs that can share their result. */
  key: string;
  /** The Dockerfile's lines before the install, and after it. */
  before: string;
  after: string;
  command: string;
}

export async function readInstall(contextDir: string): Promise<DependencyInstall | undefined> {
  const dockerfile = (await readSmallText(path.join(contextDir, 'Dockerfile'))) ?? '';
  const line = new RegExp(`^RUN ${INSTALL_MARK} (.+)$`, 'm').exec(dockerfile);
  if (!line?.[1]) return undefined;
  const [before, command] = [dockerfile.slice(0, line.index), line[1]];
  const files = (await ifPresent(digestsIn(path.join(contextDir, DEPENDENCIES_FOLDER)))) ?? [];
  const key = sha256(JSON.stringify([before, command, files])).slice(0, 32);
  return { key, before, command, after: dockerfile.slice(line.index + line[0].length) };
}

async function digestsIn(folder: string): Promise<string[][]> {
  const digests = [];
  for await (const { path: file } of walk(folder, () => false))
    digests.push([file, sha256(await readFile(path.join(folder, file)))]);
  return digests;
}

/** Lends `work` the environment with another Dockerfile, and only the `part` of its folder that is named. */
export async function withDockerfile<T>(
  environment: Environment,
  { dockerfile, part = '.', backend }: { dockerfile: string; part?: string; backend: string },
  work: (environment: Environment) => Promise<T>,
): Promise<T> {
  const contextDir = await makeFolder(backend);
  try {
    const source = `${path.join(environment.contextDir, part)}/`;
    await ifPresent(cp(source, path.join(contextDir, part), { recursive: true, verbatimSymlinks: true }));
    await writeFile(path.join(contextDir, 'Dockerfile'), dockerfile);
    return await work({ ...environment, contextDir });
  } finally {
    await removeFolder(contextDir);
  }
}
