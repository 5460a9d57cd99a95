// The hooks and MCP servers of Claude Code and Codex, as the gateway's traces show them.

import type { Member } from '../../harness/parts/member.js';
import { type Snapshot, textOf } from '../../harness/snapshot.js';
import { type Evidence, isToolOfServer, type Sign } from './evidence.js';

/** Claude Code's hooks know these tools by the names that its traces have, and by no other. */
const PLAIN_MATCHER = /^(Bash|Read|Edit|MultiEdit|Write|NotebookEdit|Glob|Grep|WebFetch|WebSearch|Skill)$/;
const CODEX_TOOLS =
  /^(exec|exec_command|write_stdin|shell|apply_patch|update_plan|view_image|wait|(spawn|wait|close|resume)_agent|send_input)$/;
const QUOTED = /"([^"\n]*)"|'([^'\n]*)'/g;
const SHORTEST_MESSAGE = 20;

export function hookSign(
  { hook, files: own }: Member,
  files: Snapshot,
  agent: string,
  { onlyBlocks = false } = {},
): Sign {
  const { event = '', matcher = '', command = '' } = hook ?? {};
  const sources = [command, ...own.map((each) => textOf(files, each) ?? '')];
  const messages = sources
    .flatMap((source) => [...source.matchAll(QUOTED)])
    .flatMap(([, double, single]) => (double ?? single ?? '').split(/[$\\{}%]\S*/))
    .map((text) => text.trim())
    .filter((text) => text.length >= SHORTEST_MESSAGE && text.includes(' '));
  // Claude Code names the command of a hook that blocks. Otherwise there are only the hook's own words to go by.
  const commands = [command, ...own.map((each) => `/${each}`)].map((text) => `${text}]: `);
  const hadNoOccasion = (evidence: Evidence) => {
    const tools = matcher.split('|');
    const isForTools = agent === 'claude-code' && /^(Pre|Post)ToolUse/.test(event);
    const wasCalled = (tool: string) => evidence.calls.some((call) => call.function_name.includes(tool));
    return isForTools && tools.every((tool) => PLAIN_MATCHER.test(tool) && !wasCalled(tool));
  };
  // A block that is decided in JSON shows only by its reason.
  const isByExitCode = !/permissionDecision|["']decision/.test(sources.join('\n'));
  const ifSilent = onlyBlocks && (messages.length > 0 || (agent === 'claude-code' && isByExitCode)) ? false : undefined;
  return (evidence) => !hadNoOccasion(evidence) && (evidence.shows([...commands, ...messages]) || ifSilent);
}

export function serverSign({ name, files: own }: Member, files: Snapshot, agent: string): Sign {
  const sources = own.map((each) => textOf(files, each) ?? '');
  return (evidence) => {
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
}
