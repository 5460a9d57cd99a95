import { posix } from 'node:path';
import picomatch from 'picomatch';
import { shellQuote } from '../../../support/text/text.js';
import { readBuildContext, writableByOwner } from '../../archive.js';
import { buildFailure } from '../../build.js';
import type { Environment } from '../../environment.js';
import type { DependencyInstall } from '../../install/install.js';
import { runDependencyInstall } from '../../install/run-install.js';
import { logFoldersScript } from '../../shell/scripts.js';
import type { ShellSandbox } from '../../shell/shell-sandbox.js';
import type { BuildStep } from './dockerfile.js';

const STAGED_CONTEXT = '/.ahe-context';

export interface BuildTarget {
  sandbox: ShellSandbox;
  /** Where the sandbox's commands find what a container would have at `path`. */
  locate(path: string): string;
}

/** Carries out a Dockerfile's steps inside a sandbox, so that its RUN lines are as confined as the agent will be. */
export async function applySteps(
  steps: readonly BuildStep[],
  site: BuildTarget,
  environment: Environment,
  signal: AbortSignal,
  install?: DependencyInstall,
): Promise<void> {
  const { sandbox, locate } = site;
  const copies = steps.some((step) => step.kind === 'copy');
  const context = copies ? await readBuildContext(environment.contextDir) : undefined;
  if (context) await sandbox.unpack(context.pack(writableByOwner), locate(STAGED_CONTEXT));
  for (const step of steps) {
    const where = step.kind === 'run' ? { cwd: locate(step.cwd), env: step.env } : { cwd: '/' };
    if (install && step.kind === 'run' && step.isInstall) {
      await runDependencyInstall(sandbox, install, environment, { ...where, signal });
      continue;
    }
    const script = `exec 2>&1; ${scriptOf(step, site, context?.entries ?? [])}`;
    const { exitCode, stdout, stderr } = await sandbox.exec(script, { ...where, timeoutMs: Infinity, signal });
    if (exitCode === 0) continue;
    const advice = 'Fix the Dockerfile, or use --sandbox docker if the line needs its base image.';
    throw buildFailure(environment, `\`${step.line}\` failed with exit code ${exitCode}. ${advice}`, stdout + stderr);
  }
  const staged = shellQuote(locate(STAGED_CONTEXT));
  const unstage = context ? `chmod -R u+rwX ${staged} && rm -rf ${staged}` : ':';
  await sandbox.runInternal('finish the build', `${unstage} && ${logFoldersScript(sandbox.paths.logs)}`);
}

function scriptOf(step: BuildStep, { locate }: BuildTarget, entries: string[]): string {
  if (step.kind === 'run') return step.command;
  const target = shellQuote(locate(step.target));
  if (step.kind === 'folder') return `mkdir -p ${target}`;
  const parent = step.intoFolder ? target : shellQuote(locate(posix.dirname(step.target)));
  const copies = step.sources.flatMap((pattern) => {
    const matches = matching(pattern, entries);
    if (matches.length === 0)
      return [`echo ${shellQuote(`${pattern} is not in environment/, or is ignored`)} && false`];
    return matches.map((entry) => {
      const source = shellQuote(locate(posix.join(STAGED_CONTEXT, entry)));
      const contents = `mkdir -p ${target} && cp -RPp ${source}/. ${target}`;
      return `if [ -d ${source} ]; then ${contents}; else cp -p ${source} ${target}; fi`;
    });
  });
  return [`mkdir -p ${parent}`, ...copies].join(' && ');
}

function matching(pattern: string, entries: string[]): string[] {
  // As in Docker, `..` cannot leave the context.
  const relative = posix.resolve('/', pattern).slice(1);
  if (relative === '' || entries.includes(relative)) return [relative];
  const matches = picomatch(relative, { dot: true, nobrace: true, noextglob: true, noglobstar: true, nonegate: true });
  return entries.filter((entry) => matches(entry)).sort();
}
