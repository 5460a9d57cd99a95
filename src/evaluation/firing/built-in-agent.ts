import { hookName } from '../../agent/permissions/hooks.js';
import type { HookEvent } from '../../agent/permissions/run-hook.js';
import { topicOf } from '../../agent/tools/memory.js';
import type { Member } from '../../harness/parts/members/member.js';
import { renderPrompt } from '../../support/assets.js';
import { saysArgument, saysRanMcpTool, saysRanTool } from '../../trace/notes.js';
import { isToolOfServer, type TraceEvidence, type UsageCheck } from './evidence.js';

/** How a trace of the built-in agent shows that one of the harness's `members` was used. */
export function builtInUsageCheck(member: Member, members: readonly Member[]): UsageCheck {
  const { kind, name, own, hook } = member;
  if (hook) return (evidence) => evidence.hasActed(nameInTrace(hook));
  switch (kind) {
    case 'tool':
      return (evidence) =>
        evidence.calls.some((call) => call.function_name === name) ||
        evidence.wasRedirected((note) => saysRanTool(note, name)) ||
        evidence.touches(own.slice(0, 1));
    case 'mcp_server': {
      const instructions = renderPrompt('agent/mcp-server', { name, text: '' }).trim();
      return (evidence) =>
        evidence.calls.some((call) => isToolOfServer(call.function_name, name)) ||
        (evidence.shows([instructions]) || evidence.wasRedirected(saysRanMcpTool) ? undefined : false);
    }
    case 'middleware': {
      // Modules share their variables, so it may act through another's code.
      const code = members.filter((other) => other !== member && ['tool', 'middleware'].includes(other.kind));
      const sharesCode = code.some((other) => other.files.some((file) => member.files.includes(file)));
      return (evidence) => evidence.hasActed(name) || (sharesCode ? undefined : evidence.hasActed(name));
    }
    case 'skill':
      return (evidence) => isAskedFor(evidence, 'load_skill', 'name', name) || evidence.touches(own);
    case 'memory':
      return (evidence) =>
        evidence.valuesOf(['read_memory'], 'topic').map(topicOf).includes(name) || evidence.touches(own);
    default:
      return (evidence) => isAskedFor(evidence, 'delegate', 'agent', name);
  }
}

export function builtInBlockCheck({ hook }: Member): UsageCheck {
  return (evidence) => {
    const conduct = hook && evidence.conductOf(nameInTrace(hook));
    return conduct && conduct === 'acted';
  };
}

function nameInTrace(hook: NonNullable<Member['hook']>): string {
  return hookName(hook.event as HookEvent, hook);
}

function isAskedFor(evidence: TraceEvidence, tool: string, argument: string, name: string): boolean {
  return (
    evidence.valuesOf([tool], argument).includes(name) ||
    evidence.wasRedirected((note) => saysArgument(note, argument, name))
  );
}
