import { readFile } from 'node:fs/promises';
import type { TaskMcpServer } from '../../dataset/task/environment.js';
import type { Sandbox } from '../../sandbox/sandbox.js';
import { assetPath } from '../../support/assets.js';
import { uploadFiles } from '../upload.js';

const FILE = 'bridge.cjs';

/** A program in the sandbox that speaks MCP on stdin and stdout. */
export interface ServerCommand {
  name: string;
  command: string;
  args: string[];
}

/**
 * Gives a command for each of a task's servers. For one at a URL that is the bridge, which dials from inside the
 * sandbox: the name may be a sidecar's, and ahe must never call an address that a task chose. The bridge uses no
 * proxy, no OAuth and only Node's own certificate authorities.
 */
export async function serverCommands(servers: readonly TaskMcpServer[], sandbox: Sandbox): Promise<ServerCommand[]> {
  const { harness, bundle } = sandbox.paths;
  const folder = `${harness}-mcp`;
  const commands = servers.map(({ name, command = '', args = [], ...address }) => {
    if (address.transport === 'stdio') return { name, command, args };
    if (!bundle) throw new Error('A server at a URL needs a sandbox that was started with an agent bundle.');
    // The image's variables, such as NODE_OPTIONS, are not meant for this Node.
    return { name, command: 'env', args: ['-i', bundle.node, `${folder}/${FILE}`, JSON.stringify(address)] };
  });
  if (servers.some(({ transport }) => transport !== 'stdio'))
    await uploadFiles(new Map([[FILE, await readFile(assetPath('dist/chunks/mcp-bridge.cjs'))]]), sandbox, folder);
  return commands;
}
