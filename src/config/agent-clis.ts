import type { MODEL_APIS } from '../support/services/model-apis.js';

interface AgentCli {
  /** As its makers write it. */
  title: string;
  /** The one protocol that it speaks, if it speaks only one. */
  protocol?: (typeof MODEL_APIS)[number];
  testedVersion: string;
}

/** The registry of agent CLIs. Each name also has `profiles/NAME.yaml` and `src/external/clis/NAME.ts`. */
const REGISTRY = {
  'claude-code': { title: 'Claude Code', protocol: 'anthropic', testedVersion: '2.1.358' },
  codex: { title: 'Codex', protocol: 'responses', testedVersion: '0.177.3' },
  opencode: { title: 'OpenCode', testedVersion: '1.19.5' },
  'gemini-cli': { title: 'Gemini CLI', protocol: 'gemini', testedVersion: '0.72.0' },
} as const;

export type CliName = keyof typeof REGISTRY;

export const AGENT_CLIS: Record<CliName, AgentCli> = REGISTRY;
export const CLI_NAMES = Object.keys(REGISTRY) as CliName[];

export function isCliName(name: string | undefined): name is CliName {
  return CLI_NAMES.some((each) => each === name);
}
