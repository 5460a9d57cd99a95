import type { Tool } from '@modelcontextprotocol/sdk/types.js';
import type { McpServer } from '../../harness/load/registration.js';
import { renderPrompt } from '../../support/assets.js';
import { mapInParallel } from '../../support/async/parallel.js';
import { TOO_SLOW, withinTime } from '../../support/async/time-limit.js';
import { sha256 } from '../../support/files/files.js';
import { schemaFault } from '../../support/formats/schema.js';
import { clip, listSome } from '../../support/text/text.js';
import type { ToolDefinition } from '../api.js';
import { AgentStop } from '../loop/ending.js';
import type { AgentMachine } from '../machine.js';
import type { AgentTool } from '../tools/tools.js';
import { McpConnection } from './connection.js';

/** The model APIs' limit. */
const MAX_NAME_LENGTH = 64;
const DIGEST_CHARS = 8;
const MAX_INSTRUCTIONS_LENGTH = 20_000;
const COMPILE_LIMIT_MS = 10_000;

export interface OpenServers {
  /** What one agent gets of them. `taken` has the names of its other tools, and `signal` ends its calls. */
  toolsForAgent(taken: readonly string[], signal: AbortSignal): { tools: AgentTool[]; rules?: string };
  close(): Promise<void>;
}

/** Starts the servers in the sandbox. If one fails, none is left running. */
export async function openServers(
  servers: readonly McpServer[],
  machine: AgentMachine,
  signal: AbortSignal,
  startSec?: number,
): Promise<OpenServers> {
  const connections = servers.map((server) => new McpConnection(server, machine));
  const close = async () => void (await Promise.all(connections.map((connection) => connection.close())));
  try {
    const lists = await mapInParallel(connections, { concurrency: 8, signal }, async (connection, starting) => {
      const offered = allowed(connection.server, await connection.open(starting, startSec));
      return definitionsOf(connection.server.name, offered).map((definition) => ({ connection, definition }));
    });
    const instructions = connections.flatMap(({ server, instructions: text }) =>
      text ? renderPrompt('agent/mcp-server', { name: server.name, text: clip(text, MAX_INSTRUCTIONS_LENGTH) }) : [],
    );
    const toolsForAgent: OpenServers['toolsForAgent'] = (taken, calling) => {
      const names = new Set(taken);
      const tools = lists.flat().map(
        ({ connection, definition }): AgentTool => ({
          ...definition,
          name: claimName(`mcp__${connection.server.name}__${definition.name}`, names),
          origin: 'workspace',
          run: (args) => connection.call(definition.name, args, calling),
        }),
      );
      return { tools, rules: instructions.join('\n\n') || undefined };
    };
    return { toolsForAgent, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Sorted, since an order that varied between trials would spoil the provider's cache. */
function allowed({ name, tools: wanted }: McpServer, listed: readonly Tool[]): Tool[] {
  const byName = new Map(listed.map((tool) => [tool.name, tool]));
  const missing = wanted?.filter((tool) => !byName.has(tool)) ?? [];
  if (missing.length > 0) {
    const offer = listSome([...byName.keys()], 30) || 'none';
    throw new AgentStop('harness_crash', `The MCP server ${name} has no tool ${listSome(missing)}. It has: ${offer}.`);
  }
  return [...new Set(wanted ?? byName.keys())].sort().flatMap((tool) => byName.get(tool) ?? []);
}

function definitionsOf(server: string, offered: Tool[]): (ToolDefinition & { readOnly: boolean })[] {
  const definitions = withinTime(COMPILE_LIMIT_MS, () =>
    offered.map((tool) => ({ name: tool.name, ...describe(tool), readOnly: tool.annotations?.readOnlyHint === true })),
  );
  if (definitions !== TOO_SLOW) return definitions;
  throw new AgentStop('harness_crash', `The input schemas of the MCP server ${server} take too long to compile.`);
}

function claimName(wanted: string, names: Set<string>): string {
  const valid = wanted.replace(/[^\w-]/g, '_');
  let name = valid;
  for (let attempt = 0; name.length > MAX_NAME_LENGTH || names.has(name); attempt += 1) {
    const digest = sha256(`${attempt} ${wanted}`).slice(0, DIGEST_CHARS);
    name = `${valid.slice(0, MAX_NAME_LENGTH - DIGEST_CHARS - 1)}_${digest}`;
  }
  names.add(name);
  return name;
}

/** A schema that ahe cannot compile may be refused by the provider too. It goes as text, and the server checks. */
function describe({ description, title, name, inputSchema }: Tool): Omit<ToolDefinition, 'name'> {
  const text = description ?? title ?? name;
  if (compiles(inputSchema)) return { description: text, inputSchema: { properties: {}, ...inputSchema } };
  return {
    description: `${text}\n\nThe JSON Schema of its arguments: ${JSON.stringify(inputSchema)}`,
    inputSchema: { type: 'object', properties: {}, additionalProperties: true },
  };
}

function compiles(schema: Tool['inputSchema']): boolean {
  try {
    return schemaFault(schema) === undefined;
  } catch (error) {
    if (error instanceof RangeError) return false;
    throw error;
  }
}
