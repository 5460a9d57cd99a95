// The field benchmark through the built CLI, on a scripted model. Run with `npm run bench:verdicts:cli`.
// `--shape NAME`, `--seeds N`, `--kills N`; `--budget-usd X` in place of the shape's trials; `--keep` leaves the projects.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { sum } from '../../dist/verdict/intervals.js';
import { MACHINE, median } from '../support/trials.js';
import { killPoints } from './cli/kills.js';
import { changesIn, WorldModel } from './cli/model.js';
import { CONCURRENCY, Project } from './cli/project.js';
import { batchesOf, megabytesIn, mostAtOnce, readJson, storedTrials } from './cli/record.js';
import { FIELD_SHAPES, fieldWorld } from './field-world.js';
import { keepIfScoreRose } from './rules.js';

const { values } = parseArgs({
  options: {
    shape: { type: 'string', default: 'field' },
    seeds: { type: 'string', default: '1' },
    kills: { type: 'string', default: '0' },
    'budget-usd': { type: 'string' },
    keep: { type: 'boolean' },
  },
});
const shape = FIELD_SHAPES[values.shape];
const usd = values['budget-usd'] && Number(values['budget-usd']);
if (!shape) throw new Error(`--shape takes one of ${Object.keys(FIELD_SHAPES).join(', ')}.`);
if (!/^[1-9]\d*$/.test(values.seeds)) throw new Error('--seeds takes a whole number above 0.');
if (!/^\d+$/.test(values.kills)) throw new Error('--kills takes a whole number.');
if (usd !== undefined && !(usd > 0)) throw new Error('--budget-usd takes a number above 0.');

const gainOf = (world, ids) => 100 * (world.score(ids) - world.score([]));
const signed = (points) => `${points < 0 ? '' : '+'}${points.toFixed(1)}`;
const verdictsOf = (changes) =>
  String(changes.map(({ change_id, verdict, outcome, reason }) => [change_id, verdict, outcome, reason]));

async function campaign(seed) {
  const [world, twin] = [fieldWorld(shape, seed), fieldWorld(shape, seed)];
  const model = new WorldModel(world, seed);
  const project = new Project(model, usd);
  const points = killPoints(Number(values.kills), world, seed);
  const start = performance.now();
  const { summary, kills } = await project.evolve(points);
  const seconds = (performance.now() - start) / 1000;

  const { dir, runDir, budget, cpu } = project;
  const kept = changesIn(readFileSync(path.join(dir, 'workspace/systemprompt.md'), 'utf8'));
  const keptByVerdict = summary.changes.flatMap((each) => (each.verdict === 'revert' ? [] : changesIn(each.summary)));
  const delivered = readJson(path.join(runDir, 'run.json')).rounds.at(-1).result;
  const tried = storedTrials(runDir, ['trials']).flatMap(({ harness, task }) => (harness === delivered ? task : []));
  const trials = storedTrials(runDir);
  const batches = batchesOf(runDir);
  const sizes = batches.map(({ size }) => size);
  const outside = cpu.filter(({ time }) => !batches.some(({ start, end }) => start <= time && time <= end));
  const [allCpu, outsideCpu] = [cpu, outside].map((samples) => sum(samples.map((each) => each.seconds)));
  const lostToKills = sum(kills.map(({ lost }) => lost));
  const spent = usd ? summary.usage.total.cost_usd : model.paid - lostToKills;
  const gains = { measured: gainOf(world, kept), rose: gainOf(twin, keepIfScoreRose(twin)) };

  const figures = {
    'Gain on unseen tasks': `${signed(gains.measured)} points; "the score rose" gains ${signed(gains.rose)}`,
    Changes: `${kept.length} kept of ${summary.changes.length} in ${summary.rounds} rounds; ${model.refused.size} more refused`,
    Trials: `${model.paid} paid for, ${trials.length} stored, ${summary.trials} by ahe's count`,
    Budget: `${usd ? spent.toFixed(2) : spent} of ${budget.usd ?? budget.trials} ${usd ? "dollars, by ahe's count" : `trials, and ${lostToKills} lost to kills`}`,
    'Kills (trials lost)': kills.map(({ name, lost }) => `${name} (${lost})`).join('; ') || 'none',
    Batches: `${sizes.length}, of ${Math.min(...sizes)} to ${Math.max(...sizes)} trials, median ${median(sizes)}`,
    'Most trials at once': `${mostAtOnce(trials)} of ${CONCURRENCY}`,
    'Harnesses built': readdirSync(path.join(runDir, 'harnesses')).length,
    'On disk': `${megabytesIn(runDir).toFixed(0)} MB`,
    'Wall time': `${seconds.toFixed(0)} s`,
    "ahe's own CPU":
      allCpu > 0 ? `${allCpu.toFixed(0)} s, ${outsideCpu.toFixed(0)} s of it outside batches` : 'unknown',
  };
  const checks = {
    'Every change was recorded or refused': summary.changes.length + model.refused.size === world.kindOf.size,
    'Every kill took place': kills.length === points.length,
    'Only trials in flight at a kill were paid for twice':
      kills.every(({ lost }) => lost <= CONCURRENCY) && model.paid === trials.length + lostToKills,
    'The budget held': spent <= (budget.usd ?? budget.trials),
    'No trial ended in an error': trials.every(({ status }) => status !== 'error'),
    '`verify-manifest --run` agrees': verdictsOf(await project.verify()) === verdictsOf(summary.changes),
    'The workspace holds just the kept changes': String(kept) === String(keptByVerdict),
    'The delivered harness has a trial of every task': world.tasks.every((task) => tried.includes(task)),
  };
  console.log(`\n| Seed ${seed} | |\n|---|---|`);
  for (const [name, figure] of Object.entries(figures)) console.log(`| ${name} | ${figure} |`);
  for (const [name, holds] of Object.entries(checks)) console.log(`| ${name} | ${holds ? 'yes' : 'NO'} |`);

  const isSound = Object.values(checks).every(Boolean);
  if (!isSound) process.exitCode = 1;
  if (values.keep || !isSound) {
    writeFileSync(path.join(dir, 'last-evolver-prompt.md'), model.lastPrompt?.join('\n\n') ?? '');
    console.error(`Kept ${dir}`);
  } else rmSync(dir, { recursive: true });
  return { gains, changes: [...world.kindOf].map(([id, kind]) => ({ kind, isKept: kept.includes(id) })) };
}

console.log(`SCRIPTED: the CLI, sandboxes and verifiers are real, and the model plays the ${values.shape} shape.`);
console.log(MACHINE);
const runs = [];
for (let seed = 0; seed < Number(values.seeds); seed += 1) runs.push(await campaign(seed));

const meanGain = (rule) => signed(sum(runs.map(({ gains }) => gains[rule])) / runs.length);
console.log(`\nMean gain on unseen tasks: ${meanGain('measured')} points; "the score rose" gains ${meanGain('rose')}.`);
console.log('\n| Kind of change | Kept |\n|---|---|');
const changes = runs.flatMap((run) => run.changes);
for (const kind of new Set(changes.map((change) => change.kind).sort())) {
  const own = changes.filter((change) => change.kind === kind);
  const kept = own.filter(({ isKept }) => isKept).length;
  console.log(`| ${kind} | ${kept} of ${own.length} (${Math.round((100 * kept) / own.length)}%) |`);
}
