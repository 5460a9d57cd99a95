import type { McpServer } from '../../harness/load/registration.js';
import { shellWord } from '../../support/text/text.js';

const WORKSPACE_VARIABLE = /\$AHE_WORKSPACE\b|\$\{AHE_WORKSPACE\}/g;

/** What starts a server: the permission rules judge the very text that the sandbox runs. */
export function serverLaunchCommand({ command, args = [], env = {} }: McpServer, workspace: string) {
  const variables = Object.entries(env)
    .filter(([name]) => name !== 'AHE_WORKSPACE')
    .map(([name, value]) => [name, value.replace(WORKSPACE_VARIABLE, () => workspace)] as const);
  return { command: [command, ...args].map(wordOf).join(' '), env: Object.fromEntries(variables) };
}

function wordOf(text: string): string {
  const pieces = text.split(WORKSPACE_VARIABLE).map((piece) => piece && shellWord(piece));
  return pieces.join('"$AHE_WORKSPACE"') || "''";
}
