import { renderPrompt } from '../../support/assets.js';
import { clip, fenced, oneLine } from '../../support/text.js';
import type { DebuggerSetting } from './setting.js';

const RULES_CHARS = 4000;
const LIST_CHARS = 2000;

/** The harness under test, if it is known, the components where a fix can go, and the limits of a trial. */
export function describeHarness({ harness, trialLimits }: DebuggerSetting, scale: number): string {
  const components = renderPrompt('debugger/components');
  if (!harness) return components;
  const { agent, memory, tools, middleware, skills, subAgents } = harness.inventory;
  const list = (items: readonly string[]) => oneLine(items.join('; '), Math.ceil(LIST_CHARS * scale)) || 'none';
  const own = renderPrompt('debugger/harness', {
    rules: harness.rules.trim() ? fenced(clip(harness.rules, RULES_CHARS * scale)) : 'None.',
    tools: list(tools.map(({ name, description }) => `${name} (${oneLine(description, Math.ceil(200 * scale))})`)),
    middleware: list(middleware),
    skills: list(skills),
    sub_agents: list(subAgents),
    memory: list(memory ? [memory] : []),
  });
  return [own, components, agent, trialLimits].filter(Boolean).join('\n\n');
}
