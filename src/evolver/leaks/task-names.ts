import path from 'node:path';
import type { Task } from '../../dataset/task/task.js';

export const LEFT_OUT = '[left out]';

/** A name that could be a plain word or number counts only where it is called a task's. */
export function taskNamePattern(name: string, isOrdinary: boolean): RegExp {
  const parts = name.split(/[-_]/).map((part) => part.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&'));
  const literal = parts.join(parts.length > 2 || !name.includes('-') ? '[-_]' : '-');
  const whole = (pattern: string) => new RegExp(`(?<![A-Za-z0-9-])(?:${pattern})(?![A-Za-z0-9]|-\\w)`, 'iu');
  const isPlain = /^([\p{L} ]+|\d+)$/u.test(name) && name.split(' ').length < 3;
  if (!isPlain && !isOrdinary) return whole(literal);
  const quoted = `["'\`]${literal}["'\`]`;
  const bare = /^\d+$/.test(name) ? `task #?${literal}` : `task (?:named|called) ${literal}`;
  return whole(`${bare}|task\\w*(?: is| named| called)?\\W{1,6}${quoted}|${quoted} task`);
}

/** Keeps the names of held-out tasks, and what a line says of one, from the Evolve Agent. */
export class HeldOutNames {
  readonly #pattern: RegExp | undefined;

  constructor(heldOut: readonly Pick<Task, 'name'>[]) {
    const sources = heldOut.map(({ name }) => taskNamePattern(path.posix.basename(name), false).source);
    this.#pattern = sources.length > 0 ? new RegExp(sources.join('|'), 'iu') : undefined;
  }

  areIn(text: string): boolean {
    return this.#pattern?.test(text) ?? false;
  }

  /** The other lines keep their numbers. */
  withoutLines(text: string): string {
    return this.areIn(text) ? text.replace(/^.+$/gm, (line) => (this.areIn(line) ? LEFT_OUT : line)) : text;
  }
}
