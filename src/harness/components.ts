export const COMPONENTS = [
  'system_rules',
  'tool_descriptions',
  'tool_implementations',
  'middleware',
  'skills',
  'sub_agents',
  'long_term_memory',
] as const;

export type Component = (typeof COMPONENTS)[number];

export const REGISTRATION_FILES = ['code_agent.yaml', 'agent.yaml'];
export const RULES_FILES = ['systemprompt.md', 'AGENTS.md', 'SOUL.md', 'CLAUDE.md', '.cursorrules'];
export const MEMORY_FILES = ['LongTermMEMORY.md', 'MEMORY.md', 'experiences.md'];

const FOLDERS = new Map<string, Component>([
  ['tool_descriptions', 'tool_descriptions'],
  ['tools', 'tool_implementations'],
  ['middleware', 'middleware'],
  ['skills', 'skills'],
  ['sub_agents', 'sub_agents'],
  ['memory', 'long_term_memory'],
]);

/** The component that a file belongs to by its place. The registration file belongs to none. */
export function componentOf(file: string): Component | undefined {
  if (RULES_FILES.includes(file)) return 'system_rules';
  if (MEMORY_FILES.includes(file)) return 'long_term_memory';
  return FOLDERS.get(file.slice(0, Math.max(0, file.indexOf('/'))));
}
