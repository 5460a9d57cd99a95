import { sha256 } from '../../../src/support/files/files.js';
import { SEED } from '../../support/faults.js';

/** A write, as switch.cjs logs it. A `*` in its place stands for a trial, a harness, a reply or a kind of event. */
export interface Point {
  stage: string;
  verb: string;
  place: string;
  nth: number;
}

export interface Kill {
  target?: Point & { sparesGit?: boolean };
  /** Dies this long after that many writes, if it has not met its target by then. */
  fuse?: { writes: number; thenMs: number };
}

/** A whole number below `limit`, which follows from the seed and the `question`. */
export const draw = (question: string, limit: number) =>
  Number.parseInt(sha256(`${SEED} ${question}`).slice(0, 8), 16) % limit;

function groups<T>(items: T[], keyOf: (item: T) => string): [string, T[]][] {
  const found = new Map<string, T[]>();
  for (const item of items) found.set(keyOf(item), [...(found.get(keyOf(item)) ?? []), item]);
  return [...found];
}

/**
 * One kill for each write. The seed picks which repeat of a trial's writes in a stage, whether an atomic write is torn
 * or only lacks its rename, and whether git dies too.
 */
export function distinct(points: Point[]): Kill[] {
  const kindOf = ({ stage, verb, place, nth }: Point) => {
    const isRepeat = place.includes('*') || verb === 'remove' || place.endsWith('.html');
    return `${verb === 'rename' ? 'write' : verb} ${place} ${isRepeat ? '' : nth} ${stage}`;
  };
  return groups(points, kindOf).map(([kind, alike]) => ({
    target: { ...alike[draw(kind, alike.length)], sparesGit: draw(`git ${kind}`, 2) === 0 },
  }));
}

export const byStage = (kills: Kill[]) => groups(kills, ({ target }) => target.stage).map(([, own]) => own);

/** Deals kills out to runs. A run gets at most one in each stage, so each resume has to finish the stage that it repairs. */
export function dealt(kills: Kill[]): Kill[][] {
  const stages = byStage(kills);
  const runs = Math.max(...stages.map((own) => own.length));
  return Array.from({ length: runs }, (_, index) => stages.flatMap((own) => own[index] ?? []));
}

/** Kills at any moment, a resume's own repairs included. The run's last write is the latest that one can come. */
export function atRandom(points: Point[], count: number, run: number): Kill[] {
  return Array.from({ length: count }, (_, index) => ({
    target: points.at(-1),
    fuse: {
      writes: 1 + draw(`writes ${run} ${index}`, Math.ceil((1.5 * points.length) / count)),
      thenMs: draw(`delay ${run} ${index}`, 100),
    },
  }));
}

export function nameOf({ target, fuse }: Kill): string {
  if (fuse) return `${fuse.thenMs} ms after write ${fuse.writes}`;
  const spared = target.verb.startsWith('git') && target.sparesGit ? ', which lives on' : '';
  return `${target.verb} ${target.place} #${target.nth} of stage ${target.stage}${spared}`;
}
