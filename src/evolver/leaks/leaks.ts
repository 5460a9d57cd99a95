// Keeps the names, answers and fixes of tasks out of a harness, so that a gain is not a memorised answer.

import { readFile, stat } from 'node:fs/promises';
import path from 'node:path';
import { ToolError } from '../../agent/tools/tools.js';
import { stepsOf, type Task } from '../../dataset/task/task.js';
import { linkTo, type TrialResult, type TrialStore } from '../../evaluation/store/store.js';
import { addedLines } from '../../harness/diff.js';
import type { Snapshot } from '../../harness/snapshot.js';
import { ifPresent } from '../../support/files/files.js';
import { decodeText } from '../../support/text/encoding.js';
import { oneLine } from '../../support/text/text.js';
import { answerCandidatesIn, isOpaque, valueTokensIn } from './answers.js';
import { comparableText, type MinedFix, minedFixesOf } from './mined-fix.js';
import { taskNamePattern } from './task-names.js';

const MAX_FILE_BYTES = 256 * 1024;
/** What this many tasks share is boilerplate or ordinary language. */
const COMMON_TASK_COUNT = 3;
const ADVICE = 'A harness must help on tasks that nobody has seen. Take it out, and address the cause in general.';

interface Sources {
  tasks: readonly Task[];
  heldOut?: readonly Task[];
  seed: Snapshot;
  /** Their verifiers' output may show an expected value, and the Evolve Agent can read it. */
  trials: readonly TrialResult[];
  store: Pick<TrialStore, 'verifierLog'>;
}

/** Refuses edits that name a training task, hold what one expects, or hold a part of any mined task's fix. */
export class LeakCheck {
  private constructor(
    private readonly names: readonly { task: string; pattern: RegExp }[],
    /** The task that each belongs to. */
    private readonly answers: ReadonlyMap<string, string>,
    /** A held-out task's fix has no `task`, so that no refusal names it. */
    private readonly fixes: readonly { fix: MinedFix; task?: string }[],
    /** The seed's text, in the form in which fixes are compared. */
    private readonly known: string,
  ) {}

  static async of({ tasks, heldOut = [], seed, trials, store }: Sources): Promise<LeakCheck> {
    const known = [...seed.values()].map(decodeText).join('\n');
    const owners = new Map<string, string[]>();
    for (const task of tasks) {
      const failed = trials.filter((trial) => trial.task === task.name && trial.status === 'fail');
      const logs = await Promise.all(failed.map((trial) => store.verifierLog(linkTo(trial))));
      for (const answer of await answersOf(task, logs)) owners.set(answer, [...(owners.get(answer) ?? []), task.name]);
    }
    const answers = [...owners].flatMap(([answer, [task = '', ...others]]) =>
      others.length + 1 >= COMMON_TASK_COUNT || known.includes(answer) ? [] : [[answer, task] as const],
    );
    const names = tasks.map(({ name }) => {
      const short = path.posix.basename(name);
      const users = tasks.filter(
        (task) => task.name !== name && stepsOf(task).some(({ instruction }) => instruction.includes(short)),
      );
      const isOrdinary = known.includes(short) || users.length >= COMMON_TASK_COUNT;
      return { task: name, pattern: taskNamePattern(short, isOrdinary) };
    });
    const fixes = [
      ...(await minedFixesOf(tasks)).map((fix) => ({ fix, task: fix.task })),
      ...(await minedFixesOf(heldOut)).map((fix) => ({ fix })),
    ];
    return new LeakCheck(names, new Map(answers), fixes, fixes.length > 0 ? comparableText(known) : '');
  }

  refuse(before: Snapshot, after: Snapshot): void {
    const newFiles = [...after.keys()].filter((file) => !before.has(file));
    const added = addedLines(before, after);
    const places = [
      ...newFiles.map((file) => ({ place: `The name of ${file}`, text: file })),
      ...added.map(({ file, line, text }) => ({ place: `${file}:${line}`, text })),
    ];
    for (const { place, text } of places) {
      const named = this.names.find(({ pattern }) => pattern.test(text));
      if (named) throw new ToolError(`${place} names the task ${named.task}. ${ADVICE}`);
      const tokens = new Set(valueTokensIn(text));
      for (const [answer, task] of this.answers) {
        if (answer.includes(' ') || answer.includes(',') ? !text.includes(answer) : !tokens.has(answer)) continue;
        throw new ToolError(`${place} holds "${oneLine(answer, 80)}", which ${task} expects. ${ADVICE}`);
      }
    }
    for (const file of new Set([...newFiles, ...added.map((each) => each.file)])) {
      const lines = added.filter((each) => each.file === file);
      this.#refuseFixes([
        ...(newFiles.includes(file) ? [{ place: `The name of ${file}`, text: file }] : []),
        ...lines.map(({ line, text }) => ({ place: `${file}:${line}`, text })),
      ]);
    }
  }

  /** A file's lines are read as one text, since a line of a fix may have been wrapped. */
  #refuseFixes(places: readonly { place: string; text: string }[]): void {
    if (this.fixes.length === 0) return;
    const texts = places.map(({ text }) => comparableText(text).trimEnd());
    const whole = `${texts.join('')} `;
    for (const { fix, task } of this.fixes) {
      const part = fix.partIn(whole, this.known);
      if (!part) continue;
      const start = whole.indexOf(part.key);
      const { place } = places.find((_, index) => texts.slice(0, index + 1).join('').length > start) ?? {};
      const what = part.isName ? 'a name that comes from' : 'a line of';
      const quote = task ? `"${oneLine(part.text, 80)}", ` : '';
      throw new ToolError(`${place} holds ${quote}${what} the fix of ${task ?? 'a task'}. ${ADVICE}`);
    }
  }
}

async function answersOf({ dir, environment, mined }: Task, verifierLogs: readonly string[]): Promise<Set<string>> {
  const expectations = verifierLogs.flatMap((log) =>
    log.split('\n').filter((line) => /expect|assert|want/i.test(line)),
  );
  const answers = new Set(expectations.flatMap(valueTokensIn).filter(isOpaque));
  const plausible = { tests: new Set<string>(), solution: new Set<string>() };
  for (const file of environment.scripts) {
    const relative = path.relative(dir, file).replace(/^steps\/[^/]+\//, '');
    const [folder] = relative.split(path.sep);
    const info = await ifPresent(stat(file));
    if ((folder !== 'tests' && folder !== 'solution') || !info?.isFile() || info.size > MAX_FILE_BYTES) continue;
    const text = decodeText(await readFile(file));
    const candidates = answerCandidatesIn(relative, mined ? ownPartOf(relative, text) : text);
    for (const value of candidates.distinctive) answers.add(value);
    for (const value of candidates.plausible) plausible[folder].add(value);
  }
  for (const value of plausible.tests) if (plausible.solution.has(value)) answers.add(value);
  return answers;
}

/** Of a mined task's file. The rest is the project's test command, its old code, or a script that all such tasks share. */
function ownPartOf(file: string, text: string): string {
  if (file.endsWith('fix.patch')) return text.match(/^\+.*/gm)?.join('\n') ?? '';
  return file.endsWith('required.txt') ? text : '';
}
