// The shipped policy beside three one-evaluation rules, on simulated tasks. Run with `npm run bench:verdicts`.
// `--draws N` and `--campaigns N` make it shorter, and shapes may be named.
import { parseArgs } from 'node:util';
import { duel } from '../../dist/verdict/measured/duel.js';
import { measuredPolicy } from '../../dist/verdict/measured/measured.js';
import { RULES } from './rules.js';
import { campaign, compareAlone, judgeAlone } from './trials.js';
import { KINDS, SHAPES } from './world.js';

const SHORT_BUDGET = 1000;
const options = { draws: { type: 'string', default: '1000' }, campaigns: { type: 'string', default: '300' } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const shapes = Object.entries(SHAPES).filter(([name]) => positionals.length === 0 || positionals.includes(name));

const mean = (items, of) => items.reduce((sum, item) => sum + Number(of(item)), 0) / items.length;
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const signed = (points) => `${points < 0 ? '' : '+'}${points.toFixed(1)}`;
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
const heading = (...cells) => console.log(`\n| ${cells.join(' | ')} |\n${'|---'.repeat(cells.length)}|`);

async function repeat(times, work) {
  const results = [];
  for (let seed = 0; seed < Number(times); seed += 1) results.push(await work(seed));
  return results;
}

async function campaigns(policy, shape, budget) {
  const runs = await repeat(values.campaigns, (seed) => campaign(policy, shape, seed, budget));
  const gain = mean(runs, (run) => run.gain);
  const error = Math.sqrt(mean(runs, (run) => (run.gain - gain) ** 2) / runs.length);
  const placebos = runs.flatMap(({ changes }) => changes.filter(({ kind }) => kind === 'placebo'));
  const [rollouts, rounds, batches] = ['rollouts', 'rounds', 'batches'].map((key) => mean(runs, (run) => run[key]));
  const shown = `${signed(gain)} ± ${error.toFixed(1)}`;
  return { gain, shown, rollouts, rounds, batches, placebos: mean(placebos, ({ isKept }) => isKept) };
}

const draws = (policy, shape, kind) => repeat(values.draws, (seed) => judgeAlone(policy, shape, kind, seed));
const keptIn = (results) => mean(results, ({ isKept }) => isKept);
const targets = [];
const target = (what, isMet, figure) => targets.push(`${isMet ? 'met   ' : 'MISSED'} ${what}: ${figure}`);

async function theBenchmark(shape) {
  heading('Rule', ...Object.keys(KINDS), 'Gain', 'Rollouts', `Gain within ${SHORT_BUDGET}`);
  const rows = [];
  for (const policy of [...RULES, measuredPolicy]) {
    const alone = {};
    for (const kind of Object.keys(KINDS)) alone[kind] = await draws(policy, shape, kind);
    const [full, short] = [await campaigns(policy, shape), await campaigns(policy, shape, SHORT_BUDGET)];
    const kept = Object.values(alone).map((results) => percent(keptIn(results)));
    row(policy.name, ...kept, full.shown, full.rollouts.toFixed(0), short.shown);
    rows.push({ alone, full, short });
  }
  const { alone, full, short } = rows.pop();
  console.log(`\nmeasured takes ${(full.batches / full.rounds).toFixed(0)} batches a round.`);
  heading('measured, on one change', 'Rollouts', 'Unproven', 'Its interval holds the truth');
  for (const [kind, results] of Object.entries(alone)) {
    const unproven = mean(results, ({ judgement }) => judgement.outcome === 'unproven');
    const covered = mean(
      results.filter(({ judgement }) => judgement.interval),
      ({ isCovered }) => isCovered,
    );
    row(kind, mean(results, ({ rollouts }) => rollouts).toFixed(0), percent(unproven), percent(covered));
    const kept = keptIn(results);
    if (kind === 'good') target('good changes kept, 90% or more', kept >= 0.9, percent(kept));
    else target(`${kind} changes kept, 5% or less`, kept <= 0.05, percent(kept));
  }
  const best = Math.max(...rows.map((each) => each.full.gain));
  target('gain, 2 times the best rule', full.gain >= 2 * best, `${(full.gain / best).toFixed(2)} times`);
  target(
    `gain within ${SHORT_BUDGET}, above that rule's whole`,
    short.gain > best,
    `${signed(short.gain)} against ${signed(best)}`,
  );

  heading('compare, with B', 'better', 'worse', 'Rollouts');
  for (const kind of Object.keys(KINDS)) {
    const results = await repeat(values.draws, (seed) => compareAlone(duel, shape, kind, seed));
    const share = (wanted) => percent(mean(results, ({ conclusion }) => conclusion === wanted));
    row(kind, share('better'), share('worse'), mean(results, ({ rollouts }) => rollouts).toFixed(0));
  }
}

async function otherShape(name, shape) {
  const placebos = keptIn(await draws(measuredPolicy, shape, 'placebo'));
  const ours = await campaigns(measuredPolicy, shape);
  let best;
  for (const rule of RULES) {
    const result = { ...(await campaigns(rule, shape)), name: rule.name };
    if (!best || result.gain > best.gain) best = result;
  }
  row(
    name,
    percent(placebos),
    percent(ours.placebos),
    ours.shown,
    `${best.shown} (${best.name})`,
    percent(best.placebos),
  );
  target(`${name}: placebos kept, 5% or less`, placebos <= 0.05, percent(placebos));
  target(
    `${name}: gain, 90% of the best rule's`,
    ours.gain >= 0.9 * best.gain,
    `${signed(ours.gain)} against ${signed(best.gain)}`,
  );
}

console.log(
  `SIMULATION: no model and no task is run. ${values.draws} draws and ${values.campaigns} campaigns a figure.`,
);
const others = shapes.filter(([name]) => name !== 'benchmark');
if (others.length < shapes.length) await theBenchmark(SHAPES.benchmark);
if (others.length > 0) heading('Shape', 'Placebos kept alone', 'in campaigns', 'Gain', 'Best rule', 'its placebos');
for (const [name, shape] of others) await otherShape(name, shape);
console.log(`\n${targets.join('\n')}`);
if (targets.some((line) => line.startsWith('MISSED'))) process.exitCode = 1;
