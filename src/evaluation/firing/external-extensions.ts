// The hooks, plugins and MCP servers of an agent CLI, as the gateway's traces show them.

import type { Member } from '../../harness/parts/members/member.js';
import type { TraceFacts } from '../../harness/profiles/cli-facts.js';
import { fileText, type Snapshot } from '../../harness/snapshot.js';
import { isToolOfServer, type TraceEvidence, type UsageCheck } from './evidence.js';

const QUOTED = /"([^"\n]*)"|'([^'\n]*)'/g;
const QUOTED_IN_JAVASCRIPT = /"([^"\n]*)"|'([^'\n]*)'|`([^`]*)`/g;
const MIN_MESSAGE_CHARS = 20;

/** A profile's wording with this in the place that it leaves open. Nothing, if the profile has none. */
export function fillTemplate(template: string | undefined, value: string): string[] {
  return template === undefined ? [] : [template.replace(/\{\w+\}/, () => value)];
}

function messagesIn(sources: readonly string[], quoted: RegExp): string[] {
  return sources
    .flatMap((source) => [...source.matchAll(quoted)])
    .flatMap(([, ...texts]) => texts.join('').split(/[$\\{}%]\S*/))
    .map((text) => text.trim())
    .filter((text) => text.length >= MIN_MESSAGE_CHARS && text.includes(' '));
}

export function hookUsageCheck(
  { hook, files: own }: Member,
  files: Snapshot,
  { blocked_by: blockedBy, matched_tools: matched = [] }: TraceFacts,
  { onlyBlocks = false } = {},
): UsageCheck {
  const { event = '', matcher = '', command = '' } = hook ?? {};
  const sources = [command, ...own.map((each) => fileText(files, each) ?? '')];
  const messages = messagesIn(sources, QUOTED);
  // If the agent does not name the command of a hook that blocks, there are only the hook's own words to go by.
  const commands = [command, ...own.map((each) => `/${each}`)].flatMap((text) => fillTemplate(blockedBy, text));
  const wasNeverMatched = (evidence: TraceEvidence) => {
    const wasCalled = (tool: string) => evidence.calls.some((call) => call.function_name.includes(tool));
    return /Tool/.test(event) && matcher.split('|').every((tool) => matched.includes(tool) && !wasCalled(tool));
  };
  // A block that is decided in JSON shows only by its reason.
  const isByExitCode = !/permissionDecision|["']decision/.test(sources.join('\n'));
  const ifSilent = onlyBlocks && (messages.length > 0 || (blockedBy && isByExitCode)) ? false : undefined;
  return (evidence) => !wasNeverMatched(evidence) && (evidence.shows([...commands, ...messages]) || ifSilent);
}

/** It may act without a word, so a trace can only show that it did. */
export function pluginUsageCheck({ files: own }: Member, files: Snapshot): UsageCheck {
  const messages = messagesIn(
    own.map((each) => fileText(files, each) ?? ''),
    QUOTED_IN_JAVASCRIPT,
  );
  return (evidence) => evidence.shows(messages) || undefined;
}

export function mcpServerUsageCheck({ name, files: own }: Member, files: Snapshot, facts: TraceFacts): UsageCheck {
  const sources = own.map((each) => fileText(files, each) ?? '');
  const { server_prefix: prefix, server_heading: heading, own_tools: ownTools } = facts;
  return (evidence) => {
    const called = evidence.calls.map((call) => call.function_name);
    if (called.some((tool) => isToolOfServer(tool, name, prefix))) return true;
    // Code that calls tools, and calls that read a server's resources.
    if (evidence.mentions([`mcp__${name}__`, `mcp__${name.replace(/\W/g, '_')}__`, `"server":"${name}"`])) return true;
    // Its instructions are in every prompt.
    if (!ownTools) return heading === undefined || evidence.shows(fillTemplate(heading, name)) ? undefined : false;
    const unknown = called.filter((tool) => !ownTools.includes(tool));
    if (unknown.some((tool) => sources.some((source) => source.includes(tool)))) return true;
    return unknown.length > 0 ? undefined : false;
  };
}
