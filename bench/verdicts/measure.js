// Many campaigns of the shipped policy and of the rule to beat, in worlds of one shape.
import { judgeTwoHarnesses, SECOND_HARNESS } from '../../dist/verdict/two-harnesses.js';
import { K, labIn, playCampaign } from './campaign.js';
import { keepIfScoreRose } from './rules.js';

export const mean = (items, of = (item) => item) =>
  items.reduce((sum, item) => sum + Number(of(item)), 0) / items.length;

function withError(values) {
  const value = mean(values);
  return { value, error: Math.sqrt(mean(values, (each) => (each - value) ** 2) / values.length) };
}

const gainOf = (world, ids) => 100 * (world.score(ids) - world.score([]));

export async function campaigns(worldOf, seeds) {
  const runs = [];
  for (const seed of seeds) {
    const world = worldOf(seed);
    const began = process.cpuUsage();
    const { judgements, batches } = await playCampaign(world);
    const { user, system } = process.cpuUsage(began);
    const kept = judgements.filter(({ verdict }) => verdict !== 'revert').map(({ id }) => id);
    const changes = judgements.map((judgement) => {
      const others = kept.filter((id) => id !== judgement.id);
      const truth = world.score([...others, judgement.id]) - world.score(others);
      return { ...judgement, truth, kind: world.kindOf.get(judgement.id), isKept: kept.includes(judgement.id) };
    });
    runs.push({ gain: gainOf(world, kept), changes, batches, seconds: (user + system) / 1e6 });
  }
  return {
    gain: withError(runs.map(({ gain }) => gain)),
    changes: runs.flatMap(({ changes }) => changes),
    batches: runs.flatMap(({ batches }) => batches),
    seconds: mean(runs, ({ seconds }) => seconds),
  };
}

export function ruleCampaigns(worldOf, seeds) {
  const runs = seeds.map(worldOf).map((world) => ({ world, kept: keepIfScoreRose(world) }));
  return {
    gain: withError(runs.map(({ world, kept }) => gainOf(world, kept))),
    changes: runs.flatMap(({ world, kept }) =>
      [...world.kindOf].map(([id, kind]) => ({ kind, isKept: kept.includes(id) })),
    ),
  };
}

/** What `ahe compare` concludes of the first change that a world proposes. */
export async function compareOnce(world) {
  const { tasks } = world;
  const [{ id }] = world.propose(tasks.filter((task) => !world.roll([], task)));
  const lab = labIn({
    budget: Number.POSITIVE_INFINITY,
    roll: (changes, task) =>
      world.roll(
        changes.map(() => id),
        task,
      ),
  });
  const sides = tasks.flatMap((task) => [[], [SECOND_HARNESS]].map((changes) => ({ changes, task })));
  const first = await lab.roll(Array.from({ length: K }, () => sides).flat());
  const { conclusion } = await judgeTwoHarnesses({ tasks, criticalTasks: [], first }, lab);
  return { conclusion, trials: lab.trials.length };
}
