// What a change may do, before any trial. Sizes are in logits: 0.4 moves a task that passes half the time by 10 points.

/** A shift of every task, and how common each is at first. */
const SHIFTS = [-4.5, -2.8, -1.4, -0.7, -0.38, -0.18, 0, 0.18, 0.38, 0.7, 1.4, 2.8, 4.5];
const SHIFT_WEIGHTS = [0.003, 0.005, 0.012, 0.03, 0.1, 0.06, 0.55, 0.06, 0.12, 0.035, 0.015, 0.008, 0.003];

/** What a change does to one task beside its shift: a drop, a small move that says nothing of other tasks, or a jump. */
const MOVES = [-9, -5, -2.5, -0.9, 0, 0.9, 2.5, 5, 9];
/** Each sums to 1 over its own three moves. */
const MOVE_WEIGHTS = [0.25, 0.4, 0.35, 0.12, 0.76, 0.12, 0.45, 0.35, 0.2];
export const isSmallMove = (move: number) => Math.abs(move) < 1;

/** The chance that a change of a kind makes a task jump, if it named the task and if it did not, or makes one drop. */
export interface ChangeKind {
  weight: number;
  named: number;
  jump: number;
  drop: number;
}

const KINDS: readonly ChangeKind[] = [
  // Moves no task by much.
  { weight: 0.5, named: 0.02, jump: 0.002, drop: 0.002 },
  // Fixes only tasks that it named; those and others like them; others alone; or most tasks.
  { weight: 0.14, named: 0.55, jump: 0.002, drop: 0.002 },
  { weight: 0.12, named: 0.55, jump: 0.11, drop: 0.004 },
  { weight: 0.03, named: 0.08, jump: 0.08, drop: 0.004 },
  { weight: 0.02, named: 0.75, jump: 0.6, drop: 0.02 },
  // Breaks a few tasks, a group of them, or most; with a fix or without.
  { weight: 0.04, named: 0.3, jump: 0.002, drop: 0.025 },
  { weight: 0.07, named: 0.55, jump: 0.002, drop: 0.12 },
  { weight: 0.04, named: 0.02, jump: 0.002, drop: 0.12 },
  { weight: 0.02, named: 0.2, jump: 0.002, drop: 0.6 },
  // Moves many tasks, both ways.
  { weight: 0.02, named: 0.2, jump: 0.12, drop: 0.12 },
];

/** The least chance of a drop on a task that a change put at risk, or that is critical. */
const AT_RISK_DROP = 0.04;

/** The weights above count as this many changes. The run's own changes then move them. */
const PRIOR_CHANGES = 10;

/** Tasks' levels are normal. This first guess at their spread counts as `tasks` tasks. */
const LEVELS = { spread: 3.5, mostSpread: 6, tasks: 4 };

/** The model's first guesses. Each is explained above. */
export interface Priors {
  shifts: readonly number[];
  shiftWeights: readonly number[];
  /** Three drops, three small moves and three jumps. */
  moves: readonly number[];
  moveWeights: readonly number[];
  /** The sampler also steps levels together with effects. For that, each drop and jump must be twice the one before. */
  takesJointSteps?: boolean;
  kinds: readonly ChangeKind[];
  /** How many changes the weights of the shifts, and of the kinds, count as. */
  strength: { shifts: number; kinds: number };
  levels: { spread: number; mostSpread: number; tasks: number };
}

export const CHANGE_PRIORS: Priors = {
  shifts: SHIFTS,
  shiftWeights: SHIFT_WEIGHTS,
  moves: MOVES,
  moveWeights: MOVE_WEIGHTS,
  kinds: KINDS,
  strength: { shifts: PRIOR_CHANGES, kinds: PRIOR_CHANGES },
  levels: LEVELS,
};

/** The chances of a drop, a small move and a jump: for each kind, on a task that is unnamed, an expected fix, at risk, or both. */
export const moveChances = (kinds: readonly ChangeKind[]) =>
  Float64Array.from(
    [0, 1, 2, 3].flatMap((role) =>
      kinds.flatMap((kind) => {
        const drop = role & 2 ? Math.max(kind.drop, AT_RISK_DROP) : kind.drop;
        const jump = (1 - drop) * (role & 1 ? kind.named : kind.jump);
        return [drop, 1 - drop - jump, jump];
      }),
    ),
  );
