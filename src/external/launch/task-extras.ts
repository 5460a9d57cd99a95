// How a task's MCP servers and skills join a CLI's own.

import { posix } from 'node:path';
import type { AgentSettings } from '../../harness/external/settings.js';
import { splitFrontMatter } from '../../harness/load/skill.js';
import { fileText, type Snapshot } from '../../harness/snapshot.js';
import { isAtOrBelow } from '../../support/files/files.js';
import { asObject } from '../../support/formats/lenient-json.js';
import type { AgentLaunch, TaskContext } from './launch.js';

/** Named apart from the harness's `own`. Those keep their names, which its rules and hooks may use. */
export function taskServers(own: unknown, { commands }: TaskContext, settings: AgentSettings): AgentSettings {
  const servers = new Map<string, AgentSettings>();
  for (const { name, command, args } of commands) {
    let free = name.replace(/[^\w-]/g, '_');
    while (servers.has(free) || Object.hasOwn(asObject(own), free)) free += '-task';
    servers.set(free, { command, args, ...settings });
  }
  return Object.fromEntries(servers);
}

/** Links the task's skills into `home`, in place of the harness's that have the same name or folder. */
export function linkSkills(
  files: Snapshot,
  home: string,
  { skills }: TaskContext,
): Pick<AgentLaunch, 'files' | 'links'> {
  const links = new Map(skills.map(({ folder }) => [`${home}/${posix.basename(folder)}`, folder]));
  const sameNamed = [...files.keys()]
    .filter((file) => file.startsWith(`${home}/`) && file.endsWith('/SKILL.md'))
    .filter((file) => skills.some(({ name }) => name === splitFrontMatter(fileText(files, file) ?? '').name));
  const replaced = [...links.keys(), ...sameNamed];
  return { files: new Map([...files].filter(([file]) => !replaced.some((place) => isAtOrBelow(place, file)))), links };
}
