import type { Pattern } from '../record.js';

type FindingKindInfo = Pick<Pattern, 'title' | 'explanation' | 'component' | 'suggestion'>;

/** What each kind of finding means, and where its fix most likely belongs. */
export const FINDING_KINDS = {
  unverified_finish: {
    title: 'Finishes without verifying',
    explanation: 'The agent ended its work without running anything after its last edit.',
    component: 'middleware',
    suggestion: 'Send the agent back until a check has passed, as ahe:ralph-loop does.',
  },
  ignored_error: {
    title: 'Ignores an error',
    explanation: 'A test run or an edit failed, and the agent finished as if it had not.',
    component: 'middleware',
    suggestion: 'Have the agent review its work before it finishes, as ahe:pre-completion-checklist does.',
  },
  repeated_command: {
    title: 'Repeats a command to no effect',
    explanation: 'The agent made the same call again and again, and got the same result.',
    component: 'middleware',
    suggestion: 'Point out the loop and ask for another approach, as ahe:loop-detection does.',
  },
  repeated_edit: {
    title: 'Edits one file over and over',
    explanation: 'The agent kept editing one file, and the run after each edit failed.',
    component: 'middleware',
    suggestion: 'Ask the agent to step back after several edits, as ahe:loop-detection does.',
  },
  command_timeout: {
    title: 'Commands time out',
    explanation: 'A command ran past the time limit of its tool.',
    component: 'tool_implementations',
    suggestion: 'Let long commands run in the background, as ahe:background does.',
  },
  slow_step: {
    title: 'One step takes much of the time',
    explanation: 'A single call or reply took a large share of the trial.',
    component: 'system_rules',
    suggestion: 'Have the agent run the narrowest check first, and long jobs in the background.',
  },
  flooded_context: {
    title: 'Floods its context',
    explanation: 'A tool returned far more text than the agent could use, or the history outgrew the window.',
    component: 'middleware',
    suggestion: 'Cut long results and compact the history, as ahe:long-tool-output and ahe:context-compaction do.',
  },
  tool_crash: {
    title: 'A tool crashes',
    explanation: 'A tool failed in its own code, and the agent got the error in place of a result.',
    component: 'tool_implementations',
    suggestion: 'Fix the tool, and have it answer bad input with a message that says what to change.',
  },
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
    suggestion: 'Fix the code that the error names.',
  },
} as const satisfies Record<string, FindingKindInfo>;

export type FindingKind = keyof typeof FINDING_KINDS;

export function findingKindInfo(name: string): FindingKindInfo | undefined {
  return Object.hasOwn(FINDING_KINDS, name) ? FINDING_KINDS[name as FindingKind] : undefined;
}
