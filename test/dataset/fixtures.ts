import path from 'node:path';
import { loadTask, readTaskEntry, type Task } from '../../src/dataset/task/task.js';
import { dockerfile, folderWith } from '../sandbox/fixtures.js';

/** Text by path. `undefined` leaves the file out. */
export type TaskFiles = Record<string, string | undefined>;

export const REWARDS = '"${AHE_LOGS:-/logs}/verifier"';
export const script = (...lines: string[]) => ['#!/bin/bash', ...lines, ''].join('\n');
export const rewardIf = (condition: string) => `if ${condition}; then echo 1; else echo 0; fi > ${REWARDS}/reward.txt`;

/** The files of a task that is passed by making a file named `done`, below `folder`. */
export function taskFiles(folder: string, files: TaskFiles = {}): Record<string, string> {
  const all = {
    'task.toml': '',
    'instruction.md': 'Make a file named done.\n',
    'environment/Dockerfile': dockerfile().Dockerfile,
    'solution/solve.sh': script('touch done'),
    'tests/test.sh': script('[ -e done ] || echo "done is missing"', rewardIf('[ -e done ]')),
    ...files,
  };
  return Object.fromEntries(
    Object.entries(all).flatMap(([file, text]) => (text === undefined ? [] : [[`${folder}/${file}`, text]])),
  );
}

export async function readTask(dir: string, variables = {}): Promise<Task> {
  return loadTask(await readTaskEntry(dir), variables);
}

export function taskWith(files: TaskFiles = {}, variables = {}): Promise<Task> {
  return readTask(path.join(folderWith(taskFiles('example', files)), 'example'), variables);
}

/** Tasks with these names, which their instructions also give. */
export function tasksNamed(...names: string[]): Promise<Task[]> {
  return Promise.all(
    names.map((name) => taskWith({ 'task.toml': `[task]\nname = ${JSON.stringify(name)}\n`, 'instruction.md': name })),
  );
}
