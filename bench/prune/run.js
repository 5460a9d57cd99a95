// What `ahe prune` finds and removes, on simulated tasks. Run with `npm run bench:prune`.
// Name `main` or `shapes` to run only that. `--campaigns N` makes it shorter, and `--first-seed N` gives other worlds.
import { parseArgs } from 'node:util';
import { planParts } from '../../dist/verdict/parts/plan.js';
import { mean } from '../verdicts/measure.js';
import { campaign } from './campaign.js';
import { oneAtATime } from './one-at-a-time.js';
import { partsWorld, SHAPES } from './world.js';

// The method was chosen on seeds from 5000 up.
const options = { campaigns: { type: 'string', default: '80' }, 'first-seed': { type: 'string', default: '2000' } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const seeds = (times) =>
  Array.from({ length: Math.ceil(times * values.campaigns) }, (_, index) => Number(values['first-seed']) + index);

const percent = (share) => (Number.isNaN(share) ? '' : `${(100 * share).toFixed(1)}%`);
const points = (score) => (100 * score).toFixed(1);
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
const heading = (...cells) => console.log(`\n| ${cells.join(' | ')} |\n${'|---'.repeat(cells.length)}|`);
const target = (what, isMet, figure) => console.log(`${isMet ? 'met   ' : 'MISSED'} ${what}: ${figure}`);

const [EFFECTIVE, IDLE] = [
  ['helps', 'harms'],
  ['dead', 'idle'],
];
const among = (rows, kinds) => rows.filter(({ kind }) => kinds.includes(kind));
const isFound = ({ kind, conclusion }) => conclusion === kind;
const isMarked = ({ conclusion }) => conclusion === 'helps' || conclusion === 'harms';
const isRemoved = (part) => part.isRemoved;

async function campaigns(shape, times) {
  const runs = [];
  for (const seed of seeds(times)) runs.push(await campaign(partsWorld(shape, seed)));
  return runs;
}

/** A share of some kinds of part, and its standard error between campaigns. */
function shareOf(runs, kinds, holds) {
  const shares = runs.map(({ rows }) => mean(among(rows, kinds), holds));
  const value = mean(shares);
  return {
    value,
    text: `${percent(value)} ± ${points(Math.sqrt(mean(shares, (each) => (each - value) ** 2) / runs.length))}`,
  };
}

const COLUMNS = [
  'Found',
  'Idle marked',
  'Interval holds',
  'Harmful removed',
  'Dead weight removed',
  'Helpful removed',
  'Points lost',
  'Points gained in all',
];

function summary(name, runs) {
  const rows = runs.flatMap((run) => run.rows);
  const shares = [
    mean(among(rows, EFFECTIVE), isFound),
    mean(among(rows, IDLE), isMarked),
    mean(
      rows.filter(({ holdsScore }) => holdsScore !== undefined),
      ({ holdsScore }) => holdsScore,
    ),
    ...['harms', 'dead', 'helps'].map((kind) => mean(among(rows, [kind]), isRemoved)),
  ];
  row(name, ...shares.map(percent), ...['loss', 'gain'].map((key) => points(mean(runs, (run) => run[key]))));
}

/** The trials that the baseline needs to find as many parts, with its bar set to mark just as many idle ones. */
function baselineTrials({ found, marked, isAimed }) {
  const worlds = seeds(1).map((seed) => ({ seed, world: partsWorld({}, seed) }));
  const foundWith = (trials) => {
    const rows = worlds.flatMap(({ seed, world }) => oneAtATime(world, trials, { isAimed, seed }));
    const idle = among(rows, IDLE).map(({ statistic }) => Math.abs(statistic));
    const bar = idle.toSorted((a, b) => b - a)[Math.floor(marked * idle.length)];
    return mean(among(rows, EFFECTIVE), ({ kind, statistic }) => (kind === 'helps' ? statistic : -statistic) > bar);
  };
  let [low, high] = [600, 20_000];
  while (high > 1.03 * low) {
    const middle = Math.round(Math.sqrt(low * high));
    [low, high] = foundWith(middle) < found ? [middle, high] : [low, middle];
  }
  return { trials: 100 * Math.round(low / 100), foundWith600: foundWith(600) };
}

async function main() {
  const runs = await campaigns({}, 1);
  const rows = runs.flatMap((run) => run.rows);
  heading(`${runs.length} campaigns`, ...COLUMNS);
  summary('The main world', runs);
  const [found, marked] = [shareOf(runs, EFFECTIVE, isFound), shareOf(runs, IDLE, isMarked)];
  const average = (key) => mean(runs, (run) => run[key]);
  console.log(`
Found: ${EFFECTIVE.map((kind) => `${shareOf(runs, [kind], isFound).text} that ${kind}`).join(', ')}.
Small idle parts removed: ${shareOf(runs, ['idle'], isRemoved).text}. Tokens saved: ${percent(average('saving'))}.
The interval holds for ${percent(mean(among(rows, EFFECTIVE), (part) => part.holdsScore))} of parts with an effect, and that of cost for ${percent(mean(rows, (part) => part.holdsCost))} of all.
A campaign takes ${average('trials').toFixed(0)} trials of ${average('harnesses').toFixed(0)} harnesses, and ${average('seconds').toFixed(1)} s of CPU.
The plan expects to find ${points(planParts({ parts: 30, tasks: 60, room: 600 }).smallestEffect)} points.
`);
  target('find 80% of the parts worth 6 points', found.value >= 0.8, found.text);
  target('mark under 5% of idle parts', marked.value < 0.05, marked.text);
  for (const isAimed of [false, true]) {
    const { trials, foundWith600 } = baselineTrials({ found: found.value, marked: marked.value, isAimed });
    const figure = `it needs ${trials}, and finds ${percent(foundWith600)} with 600`;
    target(
      `a quarter of the trials of one part at a time, ${isAimed ? 'aimed at noisy tasks' : 'on all tasks alike'}`,
      trials >= 4 * 600,
      figure,
    );
  }
}

async function shapes() {
  const notes = [];
  heading(`${seeds(0.1).length} campaigns of each`, ...COLUMNS);
  for (const [name, shape] of Object.entries(SHAPES)) {
    const runs = await campaigns(shape, 0.1);
    summary(name, runs);
    const { twin, section, essential } = shape.kinds ?? {};
    if (twin)
      notes.push(
        `Both twins are removed in ${percent(mean(runs, ({ rows }) => among(rows, ['twin']).every(isRemoved)))} of campaigns.`,
      );
    if (section) notes.push(`Of the other rules of a section, ${shareOf(runs, ['rule'], isRemoved).text} are removed.`);
    if (essential)
      notes.push(
        `Of essential parts, ${shareOf(runs, ['essential'], (part) => part.conclusion === 'helps').text} are found.`,
      );
  }
  console.log(`\n${notes.join('\n')}`);
}

console.log('A simulation: no model and no task is run.');
for (const [name, section] of Object.entries({ main, shapes }))
  if (positionals.length === 0 || positionals.includes(name)) await section();
