// The hooks and MCP servers of Claude Code and Codex, as the gateway's traces show them.

import { type Launch, launchesIn, type Settings } from '../../harness/outside/settings.js';
import { type Snapshot, textOf } from '../../harness/snapshot.js';
import type { Evidence } from './evidence.js';
import { isToolOfServer, type Part, withLoaded } from './parts.js';

export const LAUNCH_KEYS = ['hooks', 'mcpServers', 'mcp_servers'];

/** Claude Code's hooks know these tools by the names that its traces have, and by no other. */
const PLAIN_MATCHER = /^(Bash|Read|Edit|MultiEdit|Write|NotebookEdit|Glob|Grep|WebFetch|WebSearch|Skill)$/;
const CODEX_TOOLS =
  /^(exec|exec_command|write_stdin|shell|apply_patch|update_plan|view_image|wait|(spawn|wait|close|resume)_agent|send_input)$/;
const QUOTED = /"([^"\n]*)"|'([^'\n]*)'/g;
const SHORTEST_MESSAGE = 20;

export function launchParts(settings: ReadonlyMap<string, Settings>, files: Snapshot, agent: string): Part[] {
  return launchesIn(settings).map((launch) =>
    (launch.component === 'middleware' ? hookPart : serverPart)(launch, withLoaded(files, launch.paths), files, agent),
  );
}

function hookPart({ file, name, command, settings }: Launch, own: string[], files: Snapshot, agent: string): Part {
  const messages = [command, ...own.map((each) => textOf(files, each) ?? '')]
    .flatMap((source) => [...source.matchAll(QUOTED)])
    .flatMap(([, double, single]) => (double ?? single ?? '').split(/[$\\{}%]\S*/))
    .map((text) => text.trim())
    .filter((text) => text.length >= SHORTEST_MESSAGE && text.includes(' '));
  // Claude Code names the command of a hook that blocks. Otherwise there are only the hook's own words to go by.
  const commands = [command, ...own.map((each) => `/${each}`)].map((text) => `${text}]: `);
  const hadNoOccasion = (evidence: Evidence) => {
    const tools = String(settings.matcher ?? '').split('|');
    const isForTools = agent === 'claude-code' && /^(Pre|Post)ToolUse/.test(name);
    const wasCalled = (tool: string) => evidence.calls.some((call) => call.function_name.includes(tool));
    return isForTools && tools.every((tool) => PLAIN_MATCHER.test(tool) && !wasCalled(tool));
  };
  return {
    ...{
      id: JSON.stringify([file, name, settings]),
      name: command,
      description: `the \`${name}\` hook acts`,
      files: own,
    },
    sign: (evidence) => (hadNoOccasion(evidence) ? false : evidence.shows([...commands, ...messages]) || undefined),
  };
}

function serverPart({ file, name, settings }: Launch, own: string[], files: Snapshot, agent: string): Part {
  const sources = own.map((each) => textOf(files, each) ?? '');
  const sign = (evidence: Evidence) => {
    const called = evidence.calls.map((call) => call.function_name);
    if (called.some((tool) => isToolOfServer(tool, name))) return true;
    // Code that calls tools, and calls that read a server's resources.
    if (evidence.mentions([`mcp__${name}__`, `mcp__${name.replace(/\W/g, '_')}__`, `"server":"${name}"`])) return true;
    // Its instructions are in every prompt.
    if (agent === 'claude-code') return evidence.shows([`\n## ${name}\n`]) ? undefined : false;
    // Codex's calls do not name their server.
    const unknown = called.filter((tool) => !CODEX_TOOLS.test(tool));
    if (unknown.some((tool) => sources.some((source) => source.includes(tool)))) return true;
    return unknown.length > 0 ? undefined : false;
  };
  return {
    ...{ id: `${file} ${name}`, name, description: `a tool of the MCP server \`${name}\` is called`, files: own, sign },
    // Its code writes its tools' descriptions.
    offer: [settings, sources],
  };
}
