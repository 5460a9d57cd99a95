import path from 'node:path';
import type { Component } from '../components.js';
import type { LayoutSpec } from '../layout.js';
import { componentIn, isRegistration, type Profile } from '../profile.js';
import { isHarnessPath, type Snapshot } from '../snapshot.js';
import { isCode, isProse } from './mentions.js';

/** One person's logins, history and local settings, which these agents keep among the files that a team shares. */
const PRIVATE = new RegExp(
  `(^|/)(${[
    '\\.claude/(settings\\.local\\.json|\\.credentials\\.json|worktrees|projects|agent-memory-local)',
    '\\.codex/(auth\\.json|sessions|worktrees|history\\.jsonl|log)',
    'CLAUDE\\.local\\.md|\\.ahe|\\.claude\\.json|\\.envrc|\\.npmrc|\\.netrc|\\.ssh|\\.venv|\\.\\w+_cache|[^/]*\\.(log|env)',
  ].join('|')})(/|$)|^ahe\\.yaml$`,
  'i',
);

/** Whether a file can be part of an outside agent's harness at all. */
export function isShared(file: string): boolean {
  return isHarnessPath(file) && !PRIVATE.test(file);
}

export function placesOf({ registration, check }: Profile): string[] {
  return [...registration, ...Object.values(check).flatMap(({ files, dirs }) => [...files, ...dirs])];
}

export function isInProfile(profile: Profile, file: string): boolean {
  return componentIn(profile, file) !== undefined || isRegistration(profile, file);
}

/** Claude Code's rules can import others. To the rest, `@path` is only text. */
export function readsImports({ profile }: LayoutSpec): boolean {
  return profile.name === 'claude-code';
}

export const FALLBACK_RULES = ['AGENTS.md', '.claude/AGENTS.md'];
const CLAUDE_RULES = ['CLAUDE.md', '.claude/CLAUDE.md'];

/** With AGENTS.md among Claude Code's rules. Any other profile is returned as it is. */
export function withFallbackRules(profile: Profile): Profile {
  const rules = profile.check.system_rules;
  if (!readsImports({ profile }) || !rules) return profile;
  return {
    ...profile,
    nested: profile.nested && [...profile.nested, ...FALLBACK_RULES],
    check: { ...profile.check, system_rules: { ...rules, files: [...rules.files, ...FALLBACK_RULES] } },
  };
}

/** Claude Code reads AGENTS.md files only in a project that has no CLAUDE.md at its top. */
export function profileInEffect(profile: Profile, files: Pick<Snapshot, 'has'>): Profile {
  return hasClaudeRules(files) ? profile : withFallbackRules(profile);
}

export function hasClaudeRules(files: Pick<Snapshot, 'has'>, folder = '.'): boolean {
  return CLAUDE_RULES.some((file) => files.has(path.posix.join(folder, file)));
}

/** For a file of a command agent that its profile has no place for. The agent's own loop counts as middleware. */
export function componentByName(file: string): Component {
  const says = (word: string) => new RegExp(`(^|[^a-z])${word}`, 'i').test(file);
  if (says('skill') || path.posix.basename(file) === 'SKILL.md') return 'skills';
  if (says('sub[_-]?agent')) return 'sub_agents';
  if (says('tool')) return isCode(file) ? 'tool_implementations' : 'tool_descriptions';
  if (!isProse(file)) return 'middleware';
  return says('(memor|lesson|experience)') ? 'long_term_memory' : 'system_rules';
}
