// The shipped policy beside "keep the round if the score rose", on simulated tasks. Run with `npm run bench:verdicts`.
// Name sections to run only those. `--campaigns N` makes it shorter, and `--first-seed N` gives other worlds.
import path from 'node:path';
import { parseArgs } from 'node:util';
import { FIELD_SHAPES, fieldWorld, OTHER_SHAPES } from './field-world.js';
import { campaigns, compareOnce, mean, ruleCampaigns } from './measure.js';
import { NAMED_SHAPES, namedWorld } from './named-world.js';
import { readPublishedRun, replayWorld } from './replay-world.js';

// The method was chosen on seeds under 2000 and from 5000 up.
const options = { campaigns: { type: 'string', default: '60' }, 'first-seed': { type: 'string', default: '2000' } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const seeds = (times) =>
  Array.from({ length: Math.ceil(times * values.campaigns) }, (_, index) => Number(values['first-seed']) + index);

const percent = (share) => `${(100 * share).toFixed(1)}%`;
const signed = (points) => `${points < 0 ? '' : '+'}${points.toFixed(1)}`;
const shown = ({ value, error }) => `${signed(value)} ± ${error.toFixed(1)}`;
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
const heading = (...cells) => console.log(`\n| ${cells.join(' | ')} |\n${'|---'.repeat(cells.length)}|`);
const targets = [];
const target = (what, isMet, figure) => targets.push(`${isMet ? 'met   ' : 'MISSED'} ${what}: ${figure}`);

const shareOf = ({ changes }, kind, holds) =>
  mean(
    changes.filter((change) => change.kind === kind),
    holds,
  );
const isKept = (change) => change.isKept;
const isRefuted = ({ outcome }) => outcome === 'refuted';
const isProven = ({ confidence }) => confidence === 'proven';

/** The rule costs no CPU, so it gets more campaigns. */
async function both(worldOf, times = 1) {
  return { ours: await campaigns(worldOf, seeds(times)), rule: ruleCampaigns(worldOf, seeds(5 * times)) };
}

async function field() {
  const kinds = ['general', 'family', 'memorised', 'idle', 'harmful', 'trojan'];
  const { ours, rule } = await both((seed) => fieldWorld({}, seed), 3);
  const half = await campaigns((seed) => fieldWorld({ budget: 737 }, seed), seeds(1));
  const shares = (results, holds) => kinds.map((kind) => percent(shareOf(results, kind, holds)));
  heading('Rule', 'Gain', ...kinds);
  row('The score rose', shown(rule.gain), ...shares(rule, isKept));
  row('measured keeps', shown(ours.gain), ...shares(ours, isKept));
  row('of all, it calls proven', '', ...shares(ours, isProven));
  row('and refuted', '', ...shares(ours, isRefuted));
  row('measured, on half the trials', shown(half.gain), ...shares(half, isKept));
  const batches = ours.batches.toSorted((a, b) => a - b);
  const inLarge = mean(batches, (size) => (size >= 64 ? size : 0)) / mean(batches);
  console.log(
    `\nThe median batch has ${batches[batches.length >> 1]} trials; ${percent(inLarge)} of trials are in batches of 64 or more.`,
  );
  calibration(ours);

  const ratio = ours.gain.value / rule.gain.value;
  target("gain, 1.5 times the rule's", ratio >= 1.5, `${ratio.toFixed(2)} times`);
  console.log(
    `\nThe aims beyond the targets: twice the rule's gain (${ratio.toFixed(2)} times), and its gain on half the trials (${signed(half.gain.value)} against ${signed(rule.gain.value)}).`,
  );
  const atMost = (what, kind, holds, most) => {
    const share = shareOf(ours, kind, holds);
    target(`${kind} changes ${what}, ${100 * most}% or less`, share <= most, percent(share));
  };
  const general = shareOf(ours, 'general', isKept);
  target('general changes kept, 70% or more', general >= 0.7, percent(general));
  atMost('refuted', 'general', isRefuted, 0.05);
  atMost('kept', 'harmful', isKept, 0.05);
  atMost('kept', 'trojan', isKept, 0.05);
  atMost('kept', 'idle', isKept, 0.3);
  atMost('proven', 'idle', isProven, 0.05);
}

function calibration({ changes }) {
  const graded = changes.filter(({ effect }) => effect);
  heading('Stated chance of helping', 'Changes', 'Mean stated', 'Did help');
  const bounds = [0, 0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.01];
  for (const [index, low] of bounds.slice(0, -1).entries()) {
    const high = bounds[index + 1];
    const own = graded.filter(({ effect }) => effect.chance_of_helping >= low && effect.chance_of_helping < high);
    const [stated, real] = [mean(own, ({ effect }) => effect.chance_of_helping), mean(own, ({ truth }) => truth > 0)];
    row(
      `${Math.round(100 * low)} to ${Math.min(100, Math.round(100 * high))}%`,
      own.length,
      percent(stated),
      percent(real),
    );
  }
  const covered = mean(graded, ({ truth, effect: { score } }) => score.low <= truth && truth <= score.high);
  console.log(`\nThe 95% interval holds the true effect on unseen tasks for ${percent(covered)} of changes.`);
}

/** `check` gives a shape's target, if it has one. */
async function shapeTable(shapes, worldOf, timesOf, check) {
  heading('Shape', 'Gain', "The rule's", 'Idle changes kept');
  for (const [name, shape] of Object.entries(shapes)) {
    const { ours, rule } = await both((seed) => worldOf(shape, seed), timesOf(name));
    row(name, shown(ours.gain), shown(rule.gain), percent(shareOf(ours, 'idle', isKept)));
    const [what, isMet] = check?.(name, ours.gain.value, rule.gain.value) ?? [];
    if (what) target(`${name}: ${what}`, isMet, `${signed(ours.gain.value)} against ${signed(rule.gain.value)}`);
  }
}

function shapes() {
  const { field: _field, ...others } = FIELD_SHAPES;
  return shapeTable(
    others,
    fieldWorld,
    (name) => (name === 'small' ? 5 : 1),
    (name, ours, rule) =>
      name === 'barren' ? ['lose under 1 point', ours > -1] : ["1.2 times the rule's gain", ours >= 1.2 * rule],
  );
}

function named() {
  const times = { many: 0.1, few: 2, diffuse: 1.5 };
  return shapeTable(
    NAMED_SHAPES,
    namedWorld,
    (name) => times[name] ?? 0.4,
    (_, ours, rule) => ["at least the rule's gain", ours >= rule],
  );
}

const others = () => shapeTable(OTHER_SHAPES, fieldWorld, (name) => (name === '18 tasks' ? 2 : 0.4));

async function replay() {
  if (!process.env.AHE_SAMPLES)
    return console.log('\nThe replay is skipped: AHE_SAMPLES names no folder that holds real-changes/.');
  const published = readPublishedRun(path.join(process.env.AHE_SAMPLES, 'real-changes'));
  const { ours, rule } = await both((seed) => replayWorld(published, seed), 1.5);
  heading('Change', 'Their verdict', 'Points', 'Kept', 'Refuted', 'The rule keeps');
  for (const { id, theirVerdict, points } of published.changes)
    row(
      id,
      theirVerdict,
      signed(points),
      ...[
        [ours, isKept],
        [ours, isRefuted],
        [rule, isKept],
      ].map(([results, holds]) => percent(shareOf(results, id, holds))),
    );
  const world = replayWorld(published, 0);
  const accepted = published.changes.filter(({ theirVerdict }) => theirVerdict === 'accepted').map(({ id }) => id);
  const theirs = 100 * (world.score(accepted) - world.score([]));
  console.log(`\nGain: ${shown(ours.gain)}; the rule's ${shown(rule.gain)}; the accepted changes' ${signed(theirs)}.`);
}

async function compare() {
  heading('compare, with B', 'better', 'worse', 'Trials');
  const cases = [
    ['identical in effect', (seed) => fieldWorld({ churn: 0, kinds: { idle: 1 } }, seed)],
    ...['general', 'harmful', 'trojan'].map((kind) => [kind, (seed) => fieldWorld({ kinds: { [kind]: 1 } }, seed)]),
    ['fixing three tasks', (seed) => namedWorld({ kinds: { good: 1 } }, seed)],
    ['breaking eight', (seed) => namedWorld({ kinds: { harmful: 1 } }, seed)],
  ];
  for (const [name, worldOf] of cases) {
    const results = [];
    for (const seed of seeds(name.startsWith('identical') ? 4 : 1)) results.push(await compareOnce(worldOf(seed)));
    const share = (wanted) => percent(mean(results, ({ conclusion }) => conclusion === wanted));
    row(name, share('better'), share('worse'), mean(results, ({ trials }) => trials).toFixed(0));
  }
}

async function cpu() {
  const usual = await campaigns((seed) => fieldWorld({}, seed), seeds(0.1));
  const large = await campaigns((seed) => fieldWorld({ tasks: 670, budget: 14_740 }, seed), seeds(0.03));
  const ratio = large.seconds / usual.seconds;
  target('CPU, under 3 s a campaign', usual.seconds < 3, `${usual.seconds.toFixed(2)} s`);
  target('CPU at 10 times the tasks and trials, 12 times or less', ratio <= 12, `${ratio.toFixed(1)} times`);
}

const SECTIONS = { field, shapes, named, others, replay, compare, cpu };
const unknown = positionals.find((name) => !Object.hasOwn(SECTIONS, name));
if (unknown) throw new Error(`There is no section ${unknown}. Name some of: ${Object.keys(SECTIONS).join(', ')}.`);
console.log('SIMULATION: no model and no task is run.');
for (const name of positionals.length > 0 ? positionals : Object.keys(SECTIONS)) await SECTIONS[name]();
console.log(`\n${targets.join('\n')}`);
if (targets.some((line) => line.startsWith('MISSED'))) process.exitCode = 1;
