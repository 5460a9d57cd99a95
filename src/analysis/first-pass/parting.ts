import { type Action, signatureOf } from './actions.js';

const GENERATED_NAME = /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\/tmp\/tmp\.?\w{6,}/g;

/** What a rollout did, without its outputs. */
export interface Course {
  moves: readonly { step: number; signature: string; isLook: boolean }[];
  lastStep: number;
}

export interface Parting {
  /** The step in each of the two rollouts. */
  steps: [number, number];
  /** How many moves they had in common before it. */
  shared: number;
}

export function courseOf(actions: readonly Action[], lastStep: number): Course {
  const moves = actions
    .filter(({ effect }) => effect !== 'plan' && effect !== 'wait')
    .map((action) => ({ step: action.step, signature: signatureOf(action), isLook: action.effect === 'look' }));
  return { moves, lastStep };
}

/** Two rollouts seldom look around in the same order, so looks count only if all that they edit and run is the same. */
export function partingOf(a: Course, b: Course): Parting | undefined {
  const deeds = (course: Course) => ({ ...course, moves: course.moves.filter(({ isLook }) => !isLook) });
  return firstDifference(deeds(a), deeds(b)) ?? firstDifference(a, b);
}

function firstDifference(a: Course, b: Course): Parting | undefined {
  const plain = (signature?: string) => signature?.replace(GENERATED_NAME, '').replace(/(?<=\S) {2,}/g, ' ');
  for (let shared = 0; shared < Math.max(a.moves.length, b.moves.length); shared += 1) {
    const [ours, theirs] = [a.moves[shared], b.moves[shared]];
    if (plain(ours?.signature) !== plain(theirs?.signature))
      return { steps: [ours?.step ?? a.lastStep, theirs?.step ?? b.lastStep], shared };
  }
  return undefined;
}
