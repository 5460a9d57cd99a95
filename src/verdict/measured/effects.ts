// The ways in which a change may move pass rates. Evidence is weighed for these against no effect at all.

/** How far a task moves towards always passing (above 0) or always failing (below 0). Each step is as likely. */
export const MOVES = {
  none: [0],
  fix: [0.4, 0.75, 0.97],
  nudge: [0.05, 0.12],
  break: [-0.4, -0.75, -0.97],
  slip: [-0.05, -0.12],
} as const;

export type Move = keyof typeof MOVES;

export interface Effect {
  weight: number;
  move: Move;
  /** The chance that it moves a task. */
  reach(task: string): number;
}

export interface Hypothesis {
  tasks: readonly string[];
  effects: readonly Effect[];
}

/** A prediction that is right at all is mostly right about this share of the tasks that it names, or else about one. */
const NAMED_REACH = 0.6;

export function onNamed(tasks: readonly string[], move: Move): Hypothesis {
  const effects: Effect[] = [
    { weight: 0.9, move, reach: () => (tasks.length === 1 ? 1 : NAMED_REACH) },
    { weight: 0.1, move, reach: () => 1 / tasks.length },
  ];
  return { tasks, effects };
}

export function anyGain(tasks: readonly string[]): Hypothesis {
  return { tasks, effects: [...atEveryScale(tasks, 'fix', 0.5), { weight: 0.5, move: 'nudge', reach: () => 1 }] };
}

export function anyHarm(tasks: readonly string[], atRisk: readonly string[] = []): Hypothesis {
  const foreseen: Effect = { weight: 0.1, move: 'break', reach: (task) => (atRisk.includes(task) ? NAMED_REACH : 0) };
  const effects: Effect[] = [...atEveryScale(tasks, 'break', 0.75), { weight: 0.15, move: 'slip', reach: () => 1 }];
  return { tasks, effects: atRisk.length > 0 ? [...effects, foreseen] : effects };
}

/** About 1.5 tasks, 4.5, 13.5 and so on up to all of them, as nothing says how many a change will touch. */
function atEveryScale(tasks: readonly string[], move: Move, weight: number): Effect[] {
  const scales = Math.max(1, Math.ceil(Math.log(tasks.length / 1.5) / Math.log(3)));
  return Array.from({ length: scales }, (_, scale) => {
    const share = Math.min(0.9, (1.5 * 3 ** scale) / tasks.length);
    return { weight: weight / scales, move, reach: () => share };
  });
}
