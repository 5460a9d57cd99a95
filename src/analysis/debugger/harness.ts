import type { Harness } from '../../harness/harness.js';
import { renderPrompt } from '../../support/assets.js';
import { clip, fenced, oneLine } from '../../support/text.js';

const RULES_CHARS = 4000;
const LIST_CHARS = 2000;

/** The harness under test, if it is known, and the components where a fix can go. */
export function describeHarness(harness: Harness | undefined, scale: number): string {
  const components = renderPrompt('debugger/components');
  if (!harness) return components;
  const { rules, memory, tools, middleware, skills, delegates } = harness;
  const list = (items: readonly string[]) => oneLine(items.join('; '), Math.ceil(LIST_CHARS * scale)) || 'none';
  const own = renderPrompt('debugger/harness', {
    rules: fenced(clip(rules, RULES_CHARS * scale)),
    tools: list(tools.map(({ name, description }) => `${name} (${oneLine(description, Math.ceil(200 * scale))})`)),
    middleware: list(middleware.map(({ name }) => name)),
    skills: list(skills.map(({ name }) => name)),
    sub_agents: list([...delegates.keys()]),
    memory: list(memory ? [memory] : []),
  });
  return `${own}\n\n${components}`;
}
