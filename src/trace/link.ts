/** Points at a trial, or at one step of its trace. `task` is the task's folder name in the run. */
export interface TraceLink {
  harness: string;
  task: string;
  n: number;
  step?: number;
}

/** Stands in for the harness in the links of a user's notes, whose traces no agent can open. */
export const NOTES_HARNESS = 'notes';

/** Both names become folders, so neither may be `..` or too long for a file system. */
const LINK = /trace:\/\/(\w{1,64})\/([A-Za-z0-9][\w.-]{0,63})\/(\d+)(?:#step=(\d+))?/g;

export function formatLink({ harness, task, n, step }: TraceLink): string {
  return `trace://${harness}/${task}/${n}${step === undefined ? '' : `#step=${step}`}`;
}

export function findLinks(text: string): TraceLink[] {
  return [...text.matchAll(LINK)].map(([, harness = '', task = '', n, step]) => ({
    harness,
    task,
    n: Number(n),
    step: step === undefined ? undefined : Number(step),
  }));
}

export function replaceLinks(text: string, replacement: (link: TraceLink) => string): string {
  return text.replace(LINK, (link) => findLinks(link).map(replacement).join(''));
}
