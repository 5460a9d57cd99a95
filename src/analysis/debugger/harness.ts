import { renderPrompt } from '../../support/assets.js';
import { oneLine } from '../../support/text/text.js';
import type { DebuggerContext } from './context.js';
import type { TrialRules } from './rules.js';

const LIST_CHARS = 2000;

/** The harness under test, as far as it is known, the components where a fix can go, and the limits of a trial. */
export function describeHarness(rules: TrialRules, { trialLimits }: DebuggerContext, scale: number): string {
  const components = renderPrompt('debugger/components');
  const text = rules.render(scale);
  if (!rules.harness) return text ? `${renderPrompt('debugger/prompt', { rules: text })}\n\n${components}` : components;
  const { agent, tools, middleware, skills, subAgents } = rules.harness.inventory;
  const list = (items: readonly string[]) => oneLine(items.join('; '), Math.ceil(LIST_CHARS * scale)) || 'none';
  const own = renderPrompt('debugger/harness', {
    rules: text || 'None.',
    tools: list(tools.map(({ name, description }) => `${name} (${oneLine(description, Math.ceil(200 * scale))})`)),
    middleware: list(middleware),
    skills: list(skills),
    sub_agents: list(subAgents),
  });
  return [own, components, agent, trialLimits].filter(Boolean).join('\n\n');
}
