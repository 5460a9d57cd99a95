// The field benchmark: changes that generalise, memorise or harm, scored on tasks that no policy sees.
import { drawNormal, seededRandom, shuffled } from '../../dist/verdict/effects/random.js';

const FIELD = {
  tasks: 67,
  rounds: 10,
  budget: 1474,
  spread: 3.6,
  families: 8,
  churn: 0.4,
  shift: 0.35,
  kinds: { general: 0.15, family: 0.15, memorised: 0.15, idle: 0.35, harmful: 0.1, trojan: 0.1 },
};

export const FIELD_SHAPES = {
  field: {},
  general: { kinds: { general: 0.3, idle: 0.45, harmful: 0.25 } },
  family: { kinds: { family: 0.3, idle: 0.45, harmful: 0.25 } },
  churn: { churn: 0.8 },
  calm: { churn: 0 },
  small: { tasks: 30, rounds: 5, budget: 360 },
  barren: { kinds: { idle: 0.5, memorised: 0.15, harmful: 0.35 } },
};

/** Worlds that the method was not chosen on. */
export const OTHER_SHAPES = {
  'narrow spread': { spread: 1.5 },
  'wide spread': { spread: 5.5 },
  '3 families': { families: 3 },
  '20 families': { families: 20 },
  'larger shifts': { shift: 0.8 },
  'mostly good': { kinds: { general: 0.4, family: 0.3, idle: 0.2, trojan: 0.1 } },
  'partial rewards': { checks: 5 },
  '18 tasks': { tasks: 18, budget: 396 },
};

const UNSEEN = 600;
const sigmoid = (logit) => 1 / (1 + Math.exp(-logit));

export function drawKind(kinds, random) {
  let left = random();
  return Object.keys(kinds).find((kind) => {
    left -= kinds[kind];
    return left < 0;
  });
}

export function fieldWorld(shape, seed) {
  const { tasks: size, rounds, budget, spread, families, churn, shift, kinds, checks = 1 } = { ...FIELD, ...shape };
  // Apart, so that every policy meets the same tasks and kinds of change.
  const [random, picks, dice] = [0, 1, 2].map((stream) => seededRandom(1e6 + 3 * seed + stream));
  const all = Array.from({ length: size + UNSEEN }, (_, index) => ({
    name: `task-${index}`,
    level: spread * drawNormal(random),
    family: Math.floor(random() * families),
    effects: new Map(),
  }));
  const byName = new Map(all.map((task) => [task.name, task]));
  const kindOf = new Map();
  const rateOf = (ids, { level, effects }) => sigmoid(ids.reduce((logit, id) => logit + effects.get(id), level));

  const propose = (failing) => {
    const [id, kind, family] = [`ch_${kindOf.size}`, drawKind(kinds, random), Math.floor(random() * families)];
    const pool = shuffled(failing, picks);
    const kin = kind === 'family' ? pool.filter((name) => byName.get(name).family === family).slice(0, 3) : [];
    const expectedFixes = [...new Set([...kin, ...pool])].slice(0, 5);
    for (const task of all) {
      const memory = expectedFixes.slice(0, 2).includes(task.name) ? 5 : 0;
      const isKin = task.family === family;
      const effects = {
        general: shift,
        harmful: -shift,
        family: isKin ? 2.5 : 0,
        memorised: memory,
        trojan: memory - (isKin ? 5 : 0),
      };
      task.effects.set(id, (effects[kind] ?? 0) + churn * drawNormal(random));
    }
    kindOf.set(id, kind);
    return { id, expectedFixes, atRisk: [] };
  };
  return {
    tasks: all.slice(0, size).map(({ name }) => name),
    ...{ rounds, budget, kindOf },
    propose: (failing) => [1, 2, 3].map(() => propose(failing)),
    rate: (ids, task) => rateOf(ids, byName.get(task)),
    roll(ids, task) {
      const rate = rateOf(ids, byName.get(task));
      return Array.from({ length: checks }).filter(() => dice() < rate).length / checks;
    },
    /** The true score with these changes, on the unseen tasks. */
    score: (ids) => all.slice(size).reduce((total, task) => total + rateOf(ids, task), 0) / UNSEEN,
  };
}
