import { bestEvidenceLink } from '../patterns.js';
import type { BlamedRule, TaskAnalysis } from '../record.js';
import { escapeMarkdown } from './markdown.js';

export interface RuleBlame {
  rule: BlamedRule;
  tasks: string[];
  /** For each task, a step of a trial that the rule misled. */
  links: string[];
}

/** The rules that the diagnoses blame, each once, and first those that misled the agent on most tasks. */
export function blamedRules(tasks: readonly TaskAnalysis[]): RuleBlame[] {
  const blames = new Map<string, RuleBlame>();
  for (const task of tasks) {
    for (const rule of task.diagnosis?.misleading_rules ?? []) {
      // In logs, each trace has its own copy of the prompt.
      const key = rule.file.startsWith('trace://') ? rule.quote : `${rule.file}:${rule.line}`;
      const blame = blames.get(key) ?? { rule, tasks: [], links: [] };
      blames.set(key, blame);
      if (blame.tasks.includes(task.task)) continue;
      blame.tasks.push(task.task);
      blame.links.push(...[bestEvidenceLink(task) ?? []].flat());
    }
  }
  return [...blames.values()].sort((a, b) => b.tasks.length - a.tasks.length);
}

export function describeBlamedRule({ file, line, quote, effect }: BlamedRule, chars?: number): string {
  return `${escapeMarkdown(file)}, line ${line}, says "${escapeMarkdown(quote, chars)}". ${escapeMarkdown(effect, chars)}`.trim();
}
