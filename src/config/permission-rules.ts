import { InputError } from '../support/errors.js';
import { oneLine } from '../support/text/text.js';
import type { CommandHooks, Permissions } from './schema/permissions.js';

const MAX_RULE_LENGTH = 1000;
const TOOL_GLOB = /^[\w*-]+$/;

/** `tool` is `Bash`, `Read`, `Edit`, or a glob of tool names. */
export interface PermissionRule {
  text: string;
  tool: string;
  pattern?: string;
}

/** The two keys, from `ahe.yaml`, `code_agent.yaml` or a sub-agent's config. */
export interface PermissionsAndHooks {
  permissions?: Permissions;
  hooks?: CommandHooks;
}

export function parseRule(text: string): PermissionRule {
  const [, tool = text, pattern] = /^([^(]*)\((.*)\)$/s.exec(text) ?? [];
  return { text, tool: toolOf(tool), pattern: pattern?.trim() };
}

export function parseMatcher(matcher = '*'): string[] {
  return matcher.split('|').map(toolOf);
}

function toolOf(written: string): string {
  return written.trim() === 'Write' ? 'Edit' : written.trim();
}

/** Refuses a rule or matcher that could never match, as it would look like a guard and be none. */
export function checkPermissionsAndHooks(settings: PermissionsAndHooks, source: string): void {
  const problems = permissionAndHookProblems(settings).map(({ problem }) => `${source}: ${problem}`);
  if (problems.length > 0) throw new InputError(problems.join('\n'));
}

/** Each with the path of the value at fault. */
export function permissionAndHookProblems({ permissions, hooks = {} }: PermissionsAndHooks) {
  const problems: { at: (string | number)[]; problem: string }[] = [];
  const report = (at: [string, string, number], text: string, problem: string | undefined) => {
    if (problem) problems.push({ at, problem: `${at[0]}.${at[1]}: "${oneLine(text, 80)}" ${problem}` });
  };
  for (const list of ['allow', 'ask', 'deny'] as const) {
    for (const [index, text] of (permissions?.[list] ?? []).entries())
      report(['permissions', list, index], text, ruleProblem(text));
  }
  for (const [event, entries] of Object.entries(hooks)) {
    for (const [index, { matcher }] of entries.entries()) {
      if (matcher !== undefined) report(['hooks', event, index], matcher, matcherProblem(event, matcher));
    }
  }
  return problems;
}

function ruleProblem(text: string): string | undefined {
  if (text.length > MAX_RULE_LENGTH) return `is longer than ${MAX_RULE_LENGTH} characters. Shorten it with *.`;
  const { tool, pattern } = parseRule(text);
  if (!TOOL_GLOB.test(tool)) return 'is not a rule. Write a tool name, Bash(npm test:*), Read(glob) or Edit(glob).';
  if (pattern === undefined) return undefined;
  if (pattern === '') return `has an empty pattern. Write ${tool} alone to match every use.`;
  if (tool === 'Bash' && /&&|\s\|\|?\s|;\s|\s>>?\s/.test(pattern.replace(/"[^"]*"|'[^']*'/g, ''))) {
    return 'can never match, as each command and redirect of a line is judged alone. Write one rule for each.';
  }
  if ((tool === 'Read' || tool === 'Edit') && /\?|\{.*,.*\}|^!/.test(pattern)) {
    return 'uses ?, {a,b} or !, but paths take only * and **. Write one rule for each path.';
  }
  return undefined;
}

function matcherProblem(event: string, matcher: string): string | undefined {
  if (!event.endsWith('_tool')) return 'is a matcher, which only before_tool and after_tool take. Remove it.';
  if (matcher.length <= MAX_RULE_LENGTH && parseMatcher(matcher).every((each) => TOOL_GLOB.test(each)))
    return undefined;
  return 'is not a matcher. Write tool names joined by |, with * for any text, as in Bash|mcp__db__*.';
}
