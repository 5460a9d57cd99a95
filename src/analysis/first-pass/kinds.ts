import type { Pattern } from '../record.js';

type Kind = Pick<Pattern, 'title' | 'explanation' | 'component' | 'suggestion'>;

/** What each kind of finding means, and where its fix most likely belongs. */
export const KINDS = {
  timeout: {
    title: 'Runs out of time, steps or tokens',
    explanation: 'The agent was stopped by a limit before it had finished.',
    component: 'middleware',
    suggestion: 'Tell the agent what it has left, as ahe:round-reminder does.',
  },
  harness_crash: {
    title: 'The harness crashes',
    explanation: 'A tool or middleware threw an error of its own.',
    component: 'middleware',
    suggestion: 'Mend the code that the error names.',
  },
} as const satisfies Record<string, Kind>;

export type FindingKind = keyof typeof KINDS;

export function kindNamed(name: string): Kind | undefined {
  return Object.hasOwn(KINDS, name) ? KINDS[name as FindingKind] : undefined;
}
