// A simulated benchmark: tasks with true pass rates, and changes with true effects. No policy sees any of it.

export const K = 2;
export const KINDS = { good: 0.3, placebo: 0.45, trojan: 0.15, harmful: 0.1 };

/** Each alters one thing in the benchmark. */
export const SHAPES = {
  benchmark: {},
  weak: { helped: 2, gain: 0.4 },
  diffuse: { isDiffuse: true },
  unpredicted: { isUnpredicted: true },
  pair: { pairsClash: true },
  small: { tasks: 20 },
  large: { tasks: 500 },
  noiseless: { isNoiseless: true },
  lossy: { errorRate: 0.1 },
};

/** Marsaglia's xorshift128, so that a seed gives the same figures everywhere. */
export function randomFrom(seed) {
  let [x, y, z, w] = [Math.imul(seed + 1, 0x9e3779b1), 362436069, 521288629, 88675123];
  const next = () => {
    const t = x ^ (x << 11);
    [x, y, z] = [y, z, w];
    w = w ^ (w >>> 19) ^ t ^ (t >>> 8);
    return (w >>> 0) / 2 ** 32;
  };
  for (let warm = 0; warm < 32; warm += 1) next();
  return next;
}

/** Jöhnk's method, on the Beta(0.32, 0.24) that fits the stronger agents of the Terminal-Bench 2 leaderboard. */
export function drawRate(random) {
  for (;;) {
    const [a, b] = [random() ** (1 / 0.32), random() ** (1 / 0.24)];
    if (a + b <= 1 && a + b > 0) return a / (a + b);
  }
}

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

export class World {
  rollouts = 0;
  batches = 0;
  /** The trials of each harness that has been the incumbent, as lists of statuses by task. */
  incumbents = [new Map()];
  #changes = [];
  #clash = [];
  #arms;

  constructor(shape, seed, budget = Number.POSITIVE_INFINITY) {
    this.shape = { tasks: 89, helped: 3, gain: 0.8, errorRate: 0, ...shape };
    this.budget = budget;
    this.random = randomFrom(seed);
    this.tasks = Array.from({ length: this.shape.tasks }, (_, index) => `task-${index}`);
    const rate = () => (shape.isNoiseless ? Math.round(drawRate(this.random)) : drawRate(this.random));
    this.rates = new Map(this.tasks.map((task) => [task, rate()]));
    this.#arms = new Map([['', this.incumbents[0]]]);
    this.roll(this.tasks.map((task) => ({ changes: [], task, after: 0, trials: K })));
  }

  get trueScore() {
    return mean([...this.rates.values()]);
  }

  drawKind() {
    let left = this.random();
    for (const [kind, share] of Object.entries(KINDS)) {
      left -= share;
      if (left < 0) return kind;
    }
    return 'placebo';
  }

  /** Starts a round. Its changes predict from what an evolver would see: the incumbent's first trials of each task. */
  propose(kinds) {
    const seen = this.incumbents.at(-1);
    const failing = this.tasks.filter((task) => seen.get(task).slice(0, K).includes('fail'));
    const passing = this.tasks.filter((task) => !failing.includes(task));
    const usuallyPassing = this.tasks.filter((task) => this.rates.get(task) > 0.5);
    this.#changes = kinds.map((kind, index) => {
      const [expectedFixes, atRisk] = [this.#pick(failing, 5), this.#pick(passing, 2)];
      const unnamed = (tasks) => tasks.filter((task) => !expectedFixes.includes(task) && !atRisk.includes(task));
      const helped = this.#pick(this.shape.isUnpredicted ? unnamed(failing) : expectedFixes, this.shape.helped);
      const dropped = this.#pick(unnamed(usuallyPassing), 8);
      return { id: `ch_${index}`, kind, expectedFixes, atRisk, helped, dropped };
    });
    this.#clash = this.shape.pairsClash ? this.#changes.filter(({ kind }) => kind === 'good').slice(0, 2) : [];
    this.#arms = new Map([['', seen]]);
    return this.#changes.map(({ id, expectedFixes, atRisk }) => ({ id, expectedFixes, atRisk }));
  }

  rateWith(ids, task) {
    let rate = this.rates.get(task);
    const { isDiffuse, gain } = this.shape;
    for (const { kind, helped, dropped } of this.#changes.filter(({ id }) => ids.includes(id))) {
      if (kind === 'good' || kind === 'trojan')
        rate += (1 - rate) * (isDiffuse ? 0.08 : helped.includes(task) ? gain : 0);
      if (kind === 'harmful' || kind === 'trojan') rate *= isDiffuse ? 0.94 : dropped.includes(task) ? 0.2 : 1;
    }
    const isClashing = this.#clash.length === 2 && this.#clash.every(({ id }) => ids.includes(id));
    return isClashing && this.#clash[0].dropped.includes(task) ? rate * 0.2 : rate;
  }

  /** As in a run, a trial that is stored costs nothing again, and a batch past the budget is refused. */
  roll(batch) {
    const stored = batch.map(({ changes, task }) => {
      const arm = this.#arms.get(changes.join()) ?? new Map();
      this.#arms.set(changes.join(), arm);
      return arm.get(task) ?? arm.set(task, []).get(task);
    });
    const price = batch.reduce(
      (sum, { after, trials }, index) => sum + Math.max(0, after + trials - stored[index].length),
      0,
    );
    if (this.rollouts + price > this.budget) return undefined;
    this.rollouts += price;
    this.batches += price > 0 ? 1 : 0;
    return batch.map(({ changes, task, after, trials }, index) => {
      while (stored[index].length < after + trials) stored[index].push(this.#trial(changes, task));
      return stored[index].slice(after, after + trials).map((status) => ({ status, cost: 1 }));
    });
  }

  adopt(ids) {
    if (ids.length === 0) return;
    const trials = this.#arms.get(ids.join());
    if (!this.tasks.every((task) => trials?.get(task)?.length)) throw new Error('A harness was kept without a sweep');
    this.rates = new Map(this.tasks.map((task) => [task, this.rateWith(ids, task)]));
    this.incumbents.push(trials);
  }

  #trial(changes, task) {
    if (this.random() < this.shape.errorRate) return 'error';
    return this.random() < this.rateWith(changes, task) ? 'pass' : 'fail';
  }

  #pick(items, most) {
    const keyed = items.map((item) => ({ item, key: this.random() }));
    return keyed
      .sort((a, b) => a.key - b.key)
      .slice(0, most)
      .map(({ item }) => item);
  }
}
