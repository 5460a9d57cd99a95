// Runs the shipped `measureParts` in a simulated world. It sees only what `ahe prune` would show it.
import { measureParts } from '../../dist/verdict/parts/parts.js';

/** `world` is {tasks, budget, trial(idsLeftOut, task)}. The first trial of each task counts against the budget. */
export function labIn(world) {
  return {
    trials: world.tasks.map((task) => world.trial([], task)),
    spent: 0,
    get room() {
      return world.budget - this.trials.length;
    },
    compatibleAmong: async (ids) => [...ids],
    async roll(batch) {
      if (batch.length > this.room) return undefined;
      const trials = batch.map(({ changes, task }) => world.trial(changes, task));
      this.trials.push(...trials);
      return trials;
    },
  };
}

export async function campaign(world) {
  const lab = labIn(world);
  const began = process.cpuUsage();
  const request = { parts: world.parts, tasks: world.tasks, criticalTasks: [], costPercentPerPoint: 10 };
  const { parts, removed } = await measureParts(request, lab);
  const { user, system } = process.cpuUsage(began);
  const gone = world.leavesOf(removed);
  const harmful = world.leavesOf(
    parts.filter(({ conclusion, id }) => conclusion === 'harms' && world.kindOf.has(id)).map(({ id }) => id),
  );
  const rows = [...world.kindOf].map(([id, kind]) => {
    const { conclusion, score, cost } = parts.find((part) => part.id === id) ?? {};
    // A part's effect is stated for the harness without the parts that were found to harm.
    const others = harmful.filter((other) => other !== id);
    const holds = (interval, truth) => interval && interval.low <= truth && truth <= interval.high;
    return {
      ...{ kind, conclusion, isRemoved: gone.includes(id) },
      holdsScore: holds(score, world.score(others) - world.score([...others, id])),
      holdsCost: holds(cost, world.tokens([]) / world.tokens([id]) - 1),
    };
  });
  const harmless = gone.filter((id) => world.kindOf.get(id) !== 'harms');
  const harms = gone.filter((id) => !harmless.includes(id));
  return {
    rows,
    trials: lab.trials.length,
    harnesses: new Set(lab.trials.map(({ changes }) => String(changes))).size,
    seconds: (user + system) / 1e6,
    gain: world.unseenScore(gone) - world.unseenScore([]),
    /** What it cost to remove parts that do no harm. */
    loss: world.unseenScore(harms) - world.unseenScore(gone),
    saving: 1 - world.tokens(gone) / world.tokens([]),
  };
}
