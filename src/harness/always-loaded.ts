import { estimateTextTokens } from '../model/usage/usage.js';
import type { HarnessInventory, HarnessOutline } from './harness.js';
import { splitFrontMatter } from './load/skill.js';

/** About how many tokens a harness adds to every call. A subfolder's rules and a skill's body are loaded on demand. */
export function alwaysLoadedTokens({ files, rules, roles, inventory, needsCheckout }: HarnessOutline): number {
  const atTop = [...roles].filter(([file]) => !needsCheckout?.files.includes(file));
  const textsOf = (...components: string[]) =>
    atTop.flatMap(([file, role]) => (components.includes(role) ? (files.get(file)?.toString() ?? []) : []));
  const texts = [
    // An external agent's `rules` include those of its subfolders. CLAUDE.md may be a link to AGENTS.md.
    ...(needsCheckout ? new Set(textsOf('system_rules')) : [rules]),
    inventory.memory,
    ...inventory.tools.map(toolListing),
    ...textsOf('skills', 'sub_agents').map((text) => splitFrontMatter(text).description),
  ];
  return estimateTextTokens(texts.join('\n').trim());
}

/** What the model is told of a tool in every call. */
export function toolListing({ name, description, inputSchema }: HarnessInventory['tools'][number]): string {
  return `${name}: ${description}${inputSchema ? ` ${JSON.stringify(inputSchema)}` : ''}`;
}
