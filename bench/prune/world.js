// A harness whose parts help, harm or do nothing, on tasks with the levels of the field benchmark.
import { drawNormal, seededRandom, shuffled } from '../../dist/verdict/effects/random.js';

const MAIN = {
  tasks: 60,
  budget: 600,
  spread: 3.6,
  wobble: 0,
  /** What a part that helps or harms is worth on these tasks, in the whole harness. */
  worth: 0.06,
  /** The share of the tasks that such a part moves. */
  reach: 1,
  checks: 1,
  errors: 0,
  /** `dead` parts are idle and large. A `section` has six rules, of which one harms. Two `twin` parts do one job. */
  kinds: { helps: 3, harms: 3, dead: 8, idle: 16 },
};

export const SHAPES = {
  'A part moves a quarter of the tasks': { reach: 0.25 },
  'Every part wobbles each task by 0.4 logits': { wobble: 0.4 },
  'Levels with a deviation of 1.5': { spread: 1.5 },
  'Harm is one rule in a section of six': { kinds: { helps: 3, section: 3, dead: 8, idle: 16 } },
  'Two parts are essential': { kinds: { helps: 3, harms: 3, essential: 2, dead: 8, idle: 14 } },
  'Two large parts do one job, worth 15 points': { kinds: { helps: 3, harms: 3, twin: 2, dead: 8, idle: 14 } },
  'Parts are worth 3 points': { worth: 0.03 },
  'Partial rewards, from 5 checks a task': { checks: 5 },
  '10% of trials end in an error': { errors: 0.1 },
  '30 tasks and 300 trials': { tasks: 30, budget: 300 },
};

const UNSEEN = 600;
const TWINS_WORTH = 0.15;
const RULES = 6;
/** Tokens on each call. Parts that help are as large as dead weight, so only their effect can save them. Those that harm are small. */
const TOKENS = { call: 20_000, large: 600, small: 30 };
const sigmoid = (logit) => 1 / (1 + Math.exp(-logit));
const mean = (items, of) => items.reduce((total, item) => total + of(item), 0) / items.length;

export function partsWorld(shape, seed) {
  const { tasks: size, budget, spread, wobble, worth, reach, checks, errors, kinds } = { ...MAIN, ...shape };
  const [random, dice] = [0, 1].map((stream) => seededRandom(2e6 + 2 * seed + stream));
  const all = Array.from({ length: size + UNSEEN }, (_, index) => ({
    name: `task-${index}`,
    level: spread * drawNormal(random),
    calls: 20 * Math.exp(0.5 * drawNormal(random)),
  }));
  const own = all.slice(0, size);

  /** By task: the logits that leaving a part out adds, sized so that the score of these tasks moves by `change`. */
  const absence = (change, share = 1) => {
    const moved = new Set(
      [own, all.slice(size)].flatMap((tasks) => shuffled(tasks, random).slice(0, share * tasks.length)),
    );
    let [low, high] = [-20, 20];
    while (high - low > 1e-4) {
      const middle = (low + high) / 2;
      const reached = mean(own, (task) => (moved.has(task) ? sigmoid(task.level + middle) - sigmoid(task.level) : 0));
      [low, high] = reached < change ? [middle, high] : [low, middle];
    }
    return all.map((task) => (moved.has(task) ? low : 0));
  };
  const leaves = new Map();
  const leaf = (id, kind, tokensPerCall) => {
    const change = { helps: -worth, harms: worth }[kind];
    const shifts = change ? absence(change, reach) : all.map(() => (kind === 'essential' ? -30 : 0));
    leaves.set(id, { kind, tokensPerCall, logits: shifts.map((shift) => shift + wobble * drawNormal(random)) });
    return { id, tokensPerCall, isRemovable: true, canFire: false };
  };
  const order = shuffled(
    Object.entries(kinds).flatMap(([kind, count]) => Array(count).fill(kind)),
    random,
  );
  const parts = order.map((kind, index) => {
    const id = `part-${index}`;
    if (kind !== 'section') return leaf(id, kind, kind === 'idle' || kind === 'harms' ? TOKENS.small : TOKENS.large);
    const wrong = Math.floor(RULES * random());
    const rules = Array.from({ length: RULES }, (_, at) =>
      leaf(`${id}.${at}`, at === wrong ? 'harms' : 'rule', TOKENS.small),
    );
    return { id, tokensPerCall: RULES * TOKENS.small, isRemovable: true, canFire: false, rules };
  });
  const twins = [...leaves.keys()].filter((id) => leaves.get(id).kind === 'twin');
  const withoutTwins = absence(-TWINS_WORTH);
  const leavesOf = (ids) => [
    ...new Set(ids.flatMap((id) => parts.find((part) => part.id === id)?.rules?.map((rule) => rule.id) ?? id)),
  ];
  const rateOf = (absent, at) => {
    const shared = twins.length > 0 && twins.every((id) => absent.includes(id)) ? withoutTwins[at] : 0;
    return sigmoid(absent.reduce((logit, id) => logit + leaves.get(id).logits[at], all[at].level + shared));
  };
  const scoreOf = (ids, from, to) => {
    const absent = leavesOf(ids);
    return mean([...all.keys()].slice(from, to), (at) => rateOf(absent, at));
  };
  const tokensOf = (absent) =>
    [...leaves].reduce(
      (total, [id, { tokensPerCall }]) => total + (absent.includes(id) ? 0 : tokensPerCall),
      TOKENS.call,
    );
  const tasks = own.map(({ name }) => name);
  return {
    ...{ tasks, budget, parts, leavesOf },
    kindOf: new Map([...leaves].map(([id, { kind }]) => [id, kind])),
    rate: (ids, task) => rateOf(leavesOf(ids), tasks.indexOf(task)),
    trial(changes, task) {
      const [absent, at] = [leavesOf(changes), tasks.indexOf(task)];
      if (dice() < errors) return { changes, task, status: 'error', tokens: 0, usd: null };
      const rate = rateOf(absent, at);
      const reward = Array.from({ length: checks }).filter(() => dice() < rate).length / checks;
      const calls = Math.ceil(all[at].calls * Math.exp(0.35 * drawNormal(dice)));
      return {
        changes,
        task,
        status: reward < 1 ? 'fail' : 'pass',
        reward,
        calls,
        tokens: calls * tokensOf(absent),
        usd: null,
      };
    },
    /** The true score without these parts: on these tasks, and on others that no run sees. */
    score: (ids) => scoreOf(ids, 0, size),
    unseenScore: (ids) => scoreOf(ids, size),
    tokens: (ids) => tokensOf(leavesOf(ids)),
  };
}
