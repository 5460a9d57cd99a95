// A published run, replayed: each task's measured pass rate under each harness is taken as the truth.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { seededRandom } from '../../dist/verdict/effects/random.js';
import { K } from './campaign.js';

function readTable(file) {
  const [names, ...rows] = readFileSync(file, 'utf8')
    .trim()
    .split(/\r?\n/)
    .map((line) => line.split(','));
  return rows.map((row) => Object.fromEntries(names.map((name, column) => [name, row[column]])));
}

/** `dir` holds the per-task passes of each harness, and the parent and targets of each change. */
export function readPublishedRun(dir) {
  const changes = readTable(path.join(dir, 'tau2-airline-changes.csv'));
  const rows = readTable(path.join(dir, 'tau2-airline-evolve.csv'));
  const tasks = rows.filter(({ harness }) => harness === 'seed').map(({ task }) => task);
  const cell = (harness, task) => rows.find((row) => row.harness === harness && row.task === task);
  // Half a pass and half a failure are added, since 10 of 10 is not a rate of 1.
  const logit = ({ passes, trials }) => Math.log((Number(passes) + 0.5) / (trials - passes + 0.5));
  const byTask = (of) => new Map(tasks.map((task) => [task, of(task)]));
  return {
    tasks,
    levels: byTask((task) => logit(cell('seed', task))),
    changes: changes.map(({ harness, parent, their_verdict, targeted_tasks }) => ({
      id: harness,
      theirVerdict: their_verdict,
      expectedFixes: targeted_tasks.split(' '),
      effects: byTask((task) => logit(cell(harness, task)) - logit(cell(parent, task))),
      points:
        (100 *
          tasks.reduce(
            (total, task) =>
              total + (cell(harness, task).passes - cell(parent, task).passes) / cell(parent, task).trials,
            0,
          )) /
        tasks.length,
    })),
  };
}

/** One change a round. A mixture that was never run adds up its changes' effects, in logits. */
export function replayWorld({ tasks, levels, changes }, seed) {
  const dice = seededRandom(3e6 + seed);
  const waiting = [...changes];
  const rateOf = (ids, task) => {
    const carried = changes.filter(({ id }) => ids.includes(id));
    return 1 / (1 + Math.exp(-carried.reduce((logit, { effects }) => logit + effects.get(task), levels.get(task))));
  };
  return {
    tasks,
    rounds: changes.length,
    budget: (changes.length + 1) * K * tasks.length,
    kindOf: new Map(changes.map(({ id }) => [id, id])),
    propose: () => waiting.splice(0, 1).map(({ id, expectedFixes }) => ({ id, expectedFixes, atRisk: [] })),
    roll: (ids, task) => dice() < rateOf(ids, task),
    score: (ids) => tasks.reduce((total, task) => total + rateOf(ids, task), 0) / tasks.length,
  };
}
