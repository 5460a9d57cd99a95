import { isRecord } from '../../support/formats/schema.js';
import { shellWord } from '../../support/text/text.js';
import type { ExecOptions } from '../api.js';
import type { AgentTool } from '../tools/tools.js';
import type { Access, AgentAction } from './access.js';
import { literalPath } from './resolve-paths.js';

type Arguments = Record<string, unknown>;

export async function commandAction(command: string, { cwd, env }: ExecOptions = {}): Promise<AgentAction> {
  const { accessesOfCommand } = await import('./shell/shell.js');
  const settings = Object.entries(env ?? {}).map(([name, value]) => `${name}=${shellWord(value)}`);
  if (cwd !== undefined) settings.push(`in ${shellWord(cwd)}`);
  const shown = settings.length > 0 ? `${command}\n(${settings.join(', ')})` : command;
  return { shown, isShell: true, accesses: accessesOfCommand(command, { cwd, env }) };
}

/** A script tool's launch, shown as its script. A rule for the launcher would allow far more than the tool. */
export function asScript(launch: AgentAction, script: string, tool: string): AgentAction {
  const accesses = launch.accesses.map((access) => ({ ...access, shown: script, suggestion: tool }));
  return { ...launch, shown: `run ${script}`, accesses };
}

export function fileAction(kind: 'read' | 'edit', file: string): AgentAction {
  return { shown: `${kind} ${file}`, isShell: false, accesses: [{ kind, path: literalPath(file), shown: file }] };
}

/** What a call would do, going by its arguments. Only ahe's own tools are believed about what they touch. */
export async function callAction(tool: AgentTool, args: Arguments): Promise<AgentAction> {
  const command = commandOf(tool, args);
  const cwd = typeof args.cwd === 'string' ? args.cwd : undefined;
  const parts = [
    ...(command === undefined ? [] : [await commandAction(command, { cwd })]),
    ...fileUses(tool, args).flatMap((kind) => pathsOf(tool, args).map((file) => fileAction(kind, file))),
  ];
  // What an MCP server does with a call cannot be seen, so its command or path alone is no ground to allow it.
  const isExplained = parts.length > 0 && !tool.name.startsWith('mcp__');
  const itself: Access = {
    kind: 'tool',
    shown: tool.name,
    texts: isExplained ? [] : textsOf(tool, args),
    // Given no command, a stock tool that takes one only tends the jobs that it has started.
    harmless: isExplained || declaredAccessOf(tool) === 'none' || declaredAccessOf(tool) === 'command',
  };
  return {
    tool: tool.name,
    shown: isExplained ? parts.map(({ shown }) => shown).join('\n') : JSON.stringify(args),
    details: isExplained ? detailsOf(args) : [],
    isShell: command !== undefined,
    accesses: [...parts.flatMap(({ accesses }) => accesses), itself],
  };
}

/** The names that a hook's matcher can know a call by. */
export function namesOfCall(tool: AgentTool, args: Arguments): string[] {
  const uses = fileUses(tool, args).map((kind) => (kind === 'read' ? 'Read' : 'Edit'));
  return [tool.name, ...(commandOf(tool, args) === undefined ? [] : ['Bash']), ...uses];
}

function declaredAccessOf({ origin, access }: AgentTool): AgentTool['access'] {
  return origin === 'ahe' ? access : undefined;
}

function commandOf(tool: AgentTool, { command }: Arguments): string | undefined {
  return typeof command === 'string' && (declaredAccessOf(tool) ?? 'command') === 'command' ? command : undefined;
}

/** A workspace tool's `read_only` is not believed, so its path counts as both read and edited. */
function fileUses(tool: AgentTool, args: Arguments): ('read' | 'edit')[] {
  const access = declaredAccessOf(tool);
  if (access === 'none' || pathsOf(tool, args).length === 0) return [];
  return access === 'read' || access === 'edit' ? [access] : ['read', 'edit'];
}

function pathsOf(tool: AgentTool, args: Arguments): string[] {
  const paths = [args.path, args.file_path].filter((each) => typeof each === 'string');
  return paths.length === 0 && declaredAccessOf(tool) === 'read' ? ['.'] : paths;
}

function detailsOf(args: Arguments): string[] {
  return Object.entries(args).flatMap(([name, value]) => {
    if (typeof value !== 'string') return `${name}: ${JSON.stringify(value)}`;
    if (['command', 'path', 'file_path'].includes(name)) return [];
    return value.includes('\n') ? `${name}:\n${value.replace(/^(?!$)/gm, '  ').trimEnd()}` : `${name}: ${value}`;
  });
}

function textsOf({ inputSchema: { properties } }: AgentTool, args: Arguments): string[] {
  const names = new Set([...Object.keys(isRecord(properties) ? properties : {}), ...Object.keys(args)]);
  return [...names].map((name) => args[name]).filter((value) => typeof value === 'string');
}
