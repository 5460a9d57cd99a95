// Writes a task's instruction, from its commit message or with a model. These are the checks that both ways share.

import { bullets, printable } from '../../../support/text/text.js';
import type { FixTrees } from '../candidates/candidates.js';
import type { Fix } from '../fix/fix.js';
import { quotedLines, referencesIn } from '../fix/leaks.js';
import type { TaskCandidate } from '../record.js';
import { EXIT_CODE_TEST } from '../validation/test-sandbox.js';
import { testFilesNamedIn } from '../validation/test-selection.js';
import type { Validation } from '../validation/validation.js';

/** All that is known of a validated candidate. */
export interface InstructionInput extends FixTrees {
  candidate: TaskCandidate;
  /** Empty for an injected bug. */
  message: string;
  fix: Fix;
  validation: Validation;
  /** The test files that the agent does not get to see as they are run. */
  testPaths: string[];
  testText: string;
}

export interface InstructionWriter {
  /** Is stored with the task. */
  name: string;
  /** Throws a `Rejection` if it finds no instruction that passes the checks. */
  write(input: InstructionInput, signal: AbortSignal): Promise<string>;
}

/** A crash before the fix takes other files' tests with it, and those say nothing of the bug. */
export function decidingTestsOf({ validation, testPaths }: InstructionInput): string[] {
  const tests = validation.deciding.filter((name) => name !== EXIT_CODE_TEST);
  const changed = tests.filter((name) => testFilesNamedIn(name.split(' > ')[0] ?? '', testPaths).length > 0);
  return changed.length > 0 ? changed : tests;
}

/** What in a text gives the fix away. */
export function leaksIn(text: string, { candidate, message, fix, testText }: InstructionInput): string[] {
  return [...quotedLines(text, fix, testText), ...referencesIn(text, candidate.commit, message, testText)];
}

/** Adds each new name and text that the tests use and that the instruction leaves out. */
export function withNeededNames(text: string, { fix }: InstructionInput): string {
  const words = new Set(text.match(/[\w$]+/g));
  const missing = fix.needed.filter((each) => (/^[\w$]+$/.test(each) ? !words.has(each) : !text.includes(each)));
  const list = bullets(missing.map((each) => (each.includes('`') ? `\`\` ${each} \`\`` : `\`${each}\``)));
  const names =
    missing.length > 0 ? `\n\nThe tests use these new names and texts, so write them exactly:\n\n${list}` : '';
  return printable(`${text.trim()}${names}`);
}
