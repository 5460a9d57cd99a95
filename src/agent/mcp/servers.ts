import type { Tool } from '@modelcontextprotocol/sdk/types.js';
import type { McpServer } from '../../harness/registration.js';
import { renderPrompt } from '../../support/assets.js';
import { TOO_SLOW, withinTime } from '../../support/bounded.js';
import { sha256 } from '../../support/files.js';
import { mapInParallel } from '../../support/parallel.js';
import { schemaFault } from '../../support/schema.js';
import { clip, listSome } from '../../support/text.js';
import type { ToolDefinition } from '../api.js';
import { Halt } from '../ending.js';
import type { Machine } from '../machine.js';
import type { AgentTool } from '../tools.js';
import { Connection } from './connection.js';

/** The model APIs' limit. */
const LONGEST_NAME = 64;
const DIGEST_CHARS = 8;
const LONGEST_INSTRUCTIONS = 20_000;
const COMPILE_LIMIT_MS = 10_000;

export interface Servers {
  tools: AgentTool[];
  /** A section of the system prompt for each server that says how it is to be used. */
  instructions: string[];
  close(): Promise<void>;
}

interface Setting {
  /** The names of the agent's other tools. */
  taken: readonly string[];
  signal: AbortSignal;
}

/** Starts the servers in the sandbox. If one fails, none is left running. */
export async function connectServers(
  servers: readonly McpServer[],
  machine: Machine,
  { taken, signal }: Setting,
): Promise<Servers> {
  const connections = servers.map((server) => new Connection(server, machine));
  const close = async () => void (await Promise.all(connections.map((connection) => connection.close())));
  try {
    const lists = await mapInParallel(connections, { concurrency: 8, signal }, async (connection, starting) => ({
      connection,
      offered: allowed(connection.server, await connection.open(starting)),
    }));
    const names = new Set(taken);
    const tools = lists.flatMap(({ connection, offered }) => toolsOf(connection, offered, names, signal));
    const instructions = connections.flatMap(({ server, instructions: text }) =>
      text ? renderPrompt('agent/mcp-server', { name: server.name, text: clip(text, LONGEST_INSTRUCTIONS) }) : [],
    );
    return { tools, instructions, close };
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
    throw new Halt('harness_crash', `The MCP server ${name} has no tool ${listSome(missing)}. It has: ${offer}.`);
  }
  return [...new Set(wanted ?? byName.keys())].sort().flatMap((tool) => byName.get(tool) ?? []);
}

function toolsOf(connection: Connection, offered: Tool[], names: Set<string>, signal: AbortSignal): AgentTool[] {
  const server = connection.server.name;
  const tools = withinTime(COMPILE_LIMIT_MS, () =>
    offered.map(
      (tool): AgentTool => ({
        name: claimName(`mcp__${server}__${tool.name}`, names),
        ...describe(tool),
        origin: 'workspace',
        readOnly: tool.annotations?.readOnlyHint === true,
        run: (args) => connection.call(tool.name, args, signal),
      }),
    ),
  );
  if (tools !== TOO_SLOW) return tools;
  throw new Halt('harness_crash', `The input schemas of the MCP server ${server} take too long to compile.`);
}

function claimName(wanted: string, names: Set<string>): string {
  const valid = wanted.replace(/[^\w-]/g, '_');
  let name = valid;
  for (let attempt = 0; name.length > LONGEST_NAME || names.has(name); attempt += 1) {
    const digest = sha256(`${attempt} ${wanted}`).slice(0, DIGEST_CHARS);
    name = `${valid.slice(0, LONGEST_NAME - DIGEST_CHARS - 1)}_${digest}`;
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
