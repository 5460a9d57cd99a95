import { existsSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { displayPath, isInside } from '../../../support/files/files.js';
import { decodeText } from '../../../support/text/encoding.js';
import type { Environment } from '../../environment.js';
import type { BuildPlan } from '../dockerfile/dockerfile.js';

const CONTAINER_FOLDERS = ['/app', '/tests', '/logs', '/solution'];
const MAX_SCRIPT_BYTES = 2 ** 20;
/** A word of a RUN line that starts at the root, other than the places that every machine has. */
const ABSOLUTE_WORD = /(?<=[\s>=]["']?)\/(?!(?:dev|bin|usr\/bin)\/)[\w.-]+/;

/** Says where a task counts on a container's absolute paths, which without isolation would be the host's. */
export async function findHardCodedPaths(environment: Environment, plan: BuildPlan): Promise<string[]> {
  const targets = plan.steps.flatMap((step) => (step.kind === 'run' ? [] : [step.target]));
  const folders = [...CONTAINER_FOLDERS, ...targets].filter((folder) => folder !== '/');
  const found = new Set<string>();
  const note = (where: string, fixed: string | undefined) => fixed && found.add(`${where} hard-codes ${fixed}`);
  const scripts = [...environment.scripts];
  for (const step of plan.steps) {
    if (step.kind === 'copy' && !isInside(plan.workdir, step.target)) note(`\`${step.line}\``, step.target);
    if (step.kind !== 'run') continue;
    note(`\`${step.line}\``, mentioned(step.command, folders) ?? ABSOLUTE_WORD.exec(step.command)?.[0]);
    scripts.push(...(step.command.match(/[\w./-]+/g) ?? []).map((word) => path.join(environment.contextDir, word)));
  }
  for (const [name, value] of Object.entries({ ...plan.env, ...environment.env })) {
    // The host's own PATH, which the Dockerfile may have added to, is not the task's doing.
    note(`The variable ${name}`, mentioned(value.replace(process.env.PATH ?? '', ''), folders));
  }
  for (const file of scripts) note(displayPath(file), mentioned(await scriptText(file), folders));
  return [...found];
}

/** `./app`, `$HOME/app`, `"$dir"/app`, `/apple` and `${AHE_LOGS:-/logs}` do not count. */
function mentioned(text: string, folders: string[]): string | undefined {
  const portable = text.replace(/AHE_LOGS\b[^\n/]{0,12}\/logs/g, '');
  const absolute = /(?<![\w./~*})\]<-]|[\w})]["']|\+\s*["'])\/[\w./-]+|(?<=:-)\/[\w./-]+/g;
  const paths = (portable.match(absolute) ?? []).map((found) => found.replace(/\.+$/, ''));
  return folders.find((folder) => paths.some((found) => found === folder || found.startsWith(`${folder}/`)));
}

async function scriptText(file: string): Promise<string> {
  const stats = existsSync(file) ? statSync(file) : undefined;
  if (!stats?.isFile() || stats.size > MAX_SCRIPT_BYTES) return '';
  const text = decodeText(await readFile(file));
  if (text.includes('\0')) return '';
  // In the instruction a `#` starts a heading; elsewhere it starts a comment, which does nothing.
  return file.endsWith('.md') ? text : text.replace(/^\s*(#|\/\/).*$/gm, '');
}
