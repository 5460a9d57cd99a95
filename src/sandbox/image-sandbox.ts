import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { oneLine } from '../support/text/text.js';
import { hasFiles, packReadable } from './archive.js';
import type { Environment } from './environment.js';
import { logFoldersScript } from './shell/scripts.js';
import type { ShellSandbox } from './shell/shell-sandbox.js';

/** Where things are in a sandbox that is made from an image, be it a container or a pod. */
export const IMAGE_PATHS = { logs: '/logs', tests: '/tests', solution: '/solution', harness: '/harness' };

/** It reaps orphans, and waits on a pipe that never ends rather than in a program that the agent could replace. */
export const KEEP_ALIVE = ['sh', '-c', 'while :; do : | read ahe_job <>/proc/self/fd/0 || sleep 86400 & wait; done'];

/** A name goes into the path of a request as it is. The engine checks the rest of its form. */
export const IMAGE_NAME = /^(?!.*\.\.)[\w[][\w.:@/[\]-]*$/;

/** For a container or a pod. With a name chosen here, it can be removed even if the reply that created it is lost. */
export function newSandboxName(): string {
  return `ahe-${randomBytes(8).toString('hex')}`;
}

export function hasDockerfile(environment: Environment): boolean {
  return existsSync(path.join(environment.contextDir, 'Dockerfile'));
}

/** Why the task names no image that `engine` could run. */
export function imageRefusals(engine: string, environment: Environment): string[] {
  const { image } = environment;
  if (image) {
    return IMAGE_NAME.test(image)
      ? []
      : [`docker_image = "${oneLine(image)}" is not an image's name: fix it in task.toml.`];
  }
  if (hasDockerfile(environment)) return [];
  return [`${engine} needs an image: add environment/Dockerfile, or set docker_image in task.toml.`];
}

/** Makes a new sandbox's log folders. Gives the lines that `look` prints, after `tar` and `tests` if it has those. */
export async function inspectImage(sandbox: ShellSandbox, look = ':'): Promise<string[]> {
  const { logs, tests } = sandbox.paths;
  const script = `echo "$BASH"; command -v tar >/dev/null && echo tar; [ -d ${tests} ] && echo tests; ${look}; :`;
  const [bash, ...lines] = (
    await sandbox.runInternal(`make ${logs}`, `${logFoldersScript(logs)} && { ${script}; }`)
  ).split('\n');
  if (bash?.endsWith('/bash')) sandbox.useBashAt(bash);
  return lines;
}

/** Checks that the task's users exist, and copies in the files of an `environment/` that has nothing to build. */
export async function checkUsersAndCopyFiles(sandbox: ShellSandbox, environment: Environment): Promise<void> {
  for (const user of new Set(environment.users)) await sandbox.runInternal(`run as ${user}`, ':', { user });
  if (!hasDockerfile(environment) && !environment.compose && (await hasFiles(environment.contextDir))) {
    await sandbox.unpack(await packReadable(environment.contextDir), sandbox.paths.workdir);
  }
}
