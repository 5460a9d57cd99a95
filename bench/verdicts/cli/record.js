// Figures read from a run's folder, without ahe's own readers.
import { existsSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';

const filesIn = (dir) =>
  existsSync(dir) ? readdirSync(dir, { recursive: true }).map((file) => path.join(dir, file)) : [];

export const readJson = (file) => JSON.parse(readFileSync(file, 'utf8'));

export function storedTrials(runDir, folders = ['trials', 'final']) {
  const files = folders.flatMap((folder) => filesIn(path.join(runDir, folder)));
  return files.filter((file) => path.basename(file) === 'result.json').map(readJson);
}

export function megabytesIn(dir) {
  return filesIn(dir).reduce((total, file) => total + lstatSync(file).blocks * 512, 0) / 1e6;
}

export function mostAtOnce(trials) {
  const spans = trials.map(({ started_at, duration_sec }) => {
    const start = Date.parse(started_at);
    return { start, end: start + duration_sec * 1000 };
  });
  return Math.max(...spans.map(({ start: now }) => spans.filter(({ start, end }) => start <= now && now < end).length));
}

/** Each batch that ran a trial, with the time from its start to its last sign of life. One that a resume finishes is two. */
export function batchesOf(runDir) {
  const batches = [];
  for (const line of readFileSync(path.join(runDir, 'events.jsonl'), 'utf8').trim().split('\n')) {
    const { type, time, role, trials, stored } = JSON.parse(line);
    if (type === 'batch_started') batches.push({ size: trials - stored, start: Date.parse(time) });
    if (type === 'trial_finished' || (type === 'usage' && role === 'agent')) batches.at(-1).end = Date.parse(time);
  }
  return batches.filter(({ end }) => end);
}
