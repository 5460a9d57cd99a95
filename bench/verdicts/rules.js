// The rule to beat: evaluate the round's changes together, and keep them all if the score rose.
import { K } from './campaign.js';

/** Returns the ids of the kept changes. */
export function keepIfScoreRose(world) {
  const evaluate = (ids) => {
    const rewards = world.tasks.map((task) => Array.from({ length: K }, () => world.roll(ids, task)));
    const scored = rewards.flat().filter((reward) => reward !== undefined);
    const failing = world.tasks.filter((_, index) => rewards[index].some((reward) => reward < 1));
    return { ids, failing, score: scored.reduce((total, reward) => total + Number(reward), 0) / scored.length };
  };
  let best = evaluate([]);
  const rounds = Math.min(world.rounds, Math.floor(world.budget / (K * world.tasks.length)) - 1);
  for (let round = 0; round < rounds; round += 1) {
    const next = evaluate([...best.ids, ...world.propose(best.failing).map(({ id }) => id)]);
    if (next.score > best.score) best = next;
  }
  return best.ids;
}
