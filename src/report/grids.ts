import type { Analysis } from '../analysis/record.js';
import { byTask, equalTrialsPerTask, scoreOf } from '../evaluation/store/results.js';
import type { TrialResult } from '../evaluation/store/store.js';
import type { Mixture } from '../run/judging/mixtures.js';
import { FINAL_LINK_PREFIX } from '../run/log/activity.js';
import { changesOf, currentHarness, type RunState } from '../run/state.js';
import { pairedScoresOf } from '../run/trials/paired-scores.js';
import { slugOf } from '../support/files/slug.js';
import { findLinks } from '../trace/link.js';
import { Z } from '../verdict/intervals.js';
import { finalTasksOf } from '../workflows/evolve/final-comparison.js';
import type { GridColumn, ScoreWithInterval, TaskGrid } from './data.js';

type ByHarness = ReadonlyMap<string, TrialResult[]>;

const SEED_LABELS: Partial<Record<RunState['kind'], string>> = {
  evolve: 'Seed',
  eval: 'Evaluation',
  prune: 'Whole harness',
};

/** The seed, each round's mixtures and the harness that it ended with, then whatever else was tried. */
export function trainingGrid(state: RunState, trials: ByHarness, mixtures: ReadonlyMap<number, Mixture[]>): TaskGrid {
  const { kind, seed, rounds, inputs } = state;
  const tasks = Object.keys(inputs.tasks);
  const [seedLabel, isPruning] = [SEED_LABELS[kind], kind === 'prune'];
  const labels = new Map(seedLabel ? [[seed, seedLabel]] : []);
  for (const { result } of isPruning ? [] : rounds) {
    if (!result || labels.has(result)) continue;
    // A round that keeps nothing ends with the harness that it began with.
    const [first, ...later] = rounds.filter((round) => round.result === result).map(({ iteration }) => iteration);
    labels.set(result, later.length > 0 ? `Rounds ${first}–${later.at(-1)}` : `Round ${first}`);
  }
  const { mixed, rest } = splitOffMixtures(tasks, trials, mixtures, labels);
  const changes = rounds.flatMap(changesOf);
  const trialsOf = (harness: string) => arrange(tasks, rest.get(harness) ?? [], inputs.k);
  const ofSeed = trialsOf(seed);
  const whole = [...new Set([...labels.keys(), ...rest.keys()])].map((harness): GridColumn => {
    const change = changes.find((each) => each.harness === harness);
    const own = harness === seed ? ofSeed : trialsOf(harness);
    const isLater = kind === 'evolve' && harness !== seed && labels.has(harness);
    return {
      harness,
      label: labels.get(harness) ?? (change ? `At ${change.change_id}` : harness),
      isCandidate: (kind === 'evolve' || isPruning) && !labels.has(harness),
      ...cellsOf(own),
      againstSeed: isLater ? compareWithSeed(ofSeed.scored, own.scored) : undefined,
    };
  });
  const roundOf = ({ harness }: GridColumn) =>
    harness === seed ? 0 : (rounds.find(({ result }) => result === harness)?.iteration ?? rounds.length + 1);
  const columns = [...mixed, ...whole.map((column) => ({ round: roundOf(column), column }))]
    .sort((a, b) => a.round - b.round)
    .map(({ column }) =>
      isPruning && column.mixtures ? { ...column, label: 'Parts left out', leavesOut: true } : column,
    );
  return gridOf(kind === 'evolve' || isPruning ? 'Training tasks' : 'Tasks', tasks, columns);
}

/** A run has hundreds of mixtures with a few trials each, so those of a round share a column, which has no score. */
function splitOffMixtures(
  tasks: readonly string[],
  trials: ByHarness,
  mixtures: ReadonlyMap<number, Mixture[]>,
  withOwnColumn: ReadonlyMap<string, string>,
) {
  const rest = new Map(trials);
  const mixed = [...mixtures].flatMap(([round, all]) => {
    const own = all.filter(({ harness }) => !withOwnColumn.has(harness));
    const groups = byTask(
      own.flatMap(({ harness, trials: ordered }) => {
        const stored = rest.get(harness) ?? [];
        const run = stored.filter((trial) => ordered.some(({ task, n }) => task === trial.task && n === trial.n));
        if (run.length === stored.length) rest.delete(harness);
        else
          rest.set(
            harness,
            stored.filter((trial) => !run.includes(trial)),
          );
        return run;
      }),
    );
    const column: GridColumn = {
      harness: `mixtures_${round}`,
      label: `Round ${round} mixtures`,
      mixtures: Object.fromEntries(own.map(({ harness, changes }) => [harness, changes])),
      cells: tasks.map((task) => (groups.get(task) ?? []).map(({ harness, n, status }) => ({ harness, n, status }))),
    };
    return groups.size > 0 ? { round, column } : [];
  });
  return { mixed, rest };
}

export function finalGrid(state: RunState, trials: ByHarness): TaskGrid {
  const tasks = finalTasksOf(state.inputs);
  const final = currentHarness(state);
  const labelOf = (harness: string) => {
    if (state.kind === 'prune') return harness === state.seed ? 'Original' : `Lean ${harness}`;
    return harness === state.seed ? 'Seed' : harness === final ? 'Final' : 'An earlier final';
  };
  const columns = [...trials].map(([harness, own]) => ({
    harness: FINAL_LINK_PREFIX + harness,
    label: labelOf(harness),
    ...cellsOf(arrange(tasks, own, state.pruning?.confirmation_k ?? state.inputs.k)),
  }));
  columns.sort(
    (a, b) =>
      Number(b.harness === FINAL_LINK_PREFIX + state.seed) - Number(a.harness === FINAL_LINK_PREFIX + state.seed),
  );
  return gridOf(state.inputs.held_out ? 'Held-out tasks' : 'New trials', tasks, columns);
}

export function analysisGrid({ tasks }: Analysis): TaskGrid {
  const columns = new Map<string, GridColumn>();
  for (const [row, { rollouts }] of tasks.entries()) {
    for (const { link, status } of rollouts) {
      for (const { harness, n } of findLinks(link)) {
        const column = columns.get(harness) ?? { harness, label: harness, cells: tasks.map(() => []) };
        columns.set(harness, column);
        column.cells[row]?.push({ n, status });
      }
    }
  }
  return {
    title: 'Tasks',
    tasks: tasks.map(({ task, slug }) => ({ name: task, slug })),
    columns: [...columns.values()],
  };
}

function gridOf(title: string, tasks: readonly string[], columns: GridColumn[]): TaskGrid {
  return { title, tasks: tasks.map((name) => ({ name, slug: slugOf(name) })), columns };
}

interface Arranged {
  /** One for each task. */
  rows: TrialResult[][];
  /** Those that the run itself scores: the same number of every task, up to `k`. Absent until every task has one. */
  scored?: TrialResult[];
}

function arrange(tasks: readonly string[], trials: readonly TrialResult[], k: number): Arranged {
  const groups = byTask(trials);
  const rows = tasks.map((task) => (groups.get(task) ?? []).toSorted((a, b) => a.n - b.n));
  const firsts = rows.map((row) => row.filter(({ n }, index) => n === index + 1 && n <= k));
  return { rows, scored: firsts.every(({ length }) => length > 0) ? equalTrialsPerTask(firsts.flat()) : undefined };
}

function cellsOf({ rows, scored }: Arranged): Pick<GridColumn, 'cells' | 'score'> {
  return {
    cells: rows.map((row) => row.map(({ n, status }) => ({ n, status }))),
    score: scored && withInterval(scored),
  };
}

function compareWithSeed(seed?: TrialResult[], later?: TrialResult[]): GridColumn['againstSeed'] {
  const paired = seed && later && pairedScoresOf(seed, later);
  return paired && { score: paired.intervals.these_tasks, cost: paired.cost };
}

/** Wilson's interval. Tasks differ in difficulty, which makes it wider than it need be for these tasks. */
function withInterval(scored: readonly TrialResult[]): ScoreWithInterval {
  const { passes, errors, trials, pass_rate: rate, mean_reward } = scoreOf(scored);
  const added = Z[97.5] ** 2;
  const centre = (passes + added / 2) / (trials + added);
  const margin = (Z[97.5] * Math.sqrt(trials * rate * (1 - rate) + added / 4)) / (trials + added);
  return {
    passes,
    errors,
    trials,
    rate,
    mean_reward,
    low: Math.max(0, centre - margin),
    high: Math.min(1, centre + margin),
  };
}
