import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { eventLogPath, readLog, saveCheckpoint } from '../../../src/run/log/log.js';
import { CHECKPOINT_CHARS, EventLogWriter } from '../../../src/run/log/writer.js';
import { ROLES, TRIAL_STATUSES } from '../../../src/support/events.js';
import { NO_USAGE } from '../../../src/support/usage.js';
import { folderWith, NEVER } from '../../sandbox/fixtures.js';

const SEEDED = { seed: 1, numRuns: 150 };
const START = Date.UTC(2026, 0, 1);

const lineOf = (event: object, minute = 0) =>
  `${JSON.stringify({ format_version: 1, time: new Date(START + minute * 60_000), ...event })}\n`;
const usageOf = (input_tokens: number, role = 'agent') => ({
  type: 'usage',
  role,
  usage: { ...NO_USAGE, input_tokens },
});
const inputTokensIn = (dir: string) =>
  Object.values(readLog(dir).spending.usage).reduce((sum, { input_tokens }) => sum + input_tokens, 0);
const openWriter = (dir: string) => EventLogWriter.open(dir, { secrets: [] }, NEVER);

const anyText = fc.string({ unit: 'binary', maxLength: 8 });
const anyEvent = fc.oneof(
  fc.tuple(fc.nat(1000), fc.constantFrom(...ROLES)).map((args) => usageOf(...args)),
  fc
    .record({ task: anyText, status: fc.constantFrom(...TRIAL_STATUSES) })
    .map((trial) => ({ type: 'trial_finished', harness: 'h', n: 1, ...trial })),
  anyText.map((message) => ({ type: 'warning', message })),
  fc.constant({ type: 'batch_started', label: 'Baseline', trials: 9, stored: 0, stored_passes: 0 }),
  fc.constant({ type: 'run_opened' }),
);
const anyLog = fc.array(anyEvent, { maxLength: 12 }).map((events) => ({ events, lines: events.map(lineOf) }));

test('a log that is cut anywhere gives its whole events, whatever the checkpoint knew, and can be written on', async () => {
  const dir = folderWith({});
  const property = fc.asyncProperty(anyLog, fc.nat(), fc.nat(), fc.nat(40), async ({ events, lines }, a, b, zeros) => {
    const whole = Buffer.from(lines.join(''));
    const [checkpointed, cut] = [a, b].map((place) => place % (whole.length + 1));
    writeFileSync(eventLogPath(dir), whole.subarray(0, checkpointed));
    saveCheckpoint(dir);
    const damaged = Buffer.concat([whole.subarray(0, cut), Buffer.alloc(zeros)]);
    writeFileSync(eventLogPath(dir), damaged);

    // An event that lacks only its line end is whole, unless zeros follow it.
    const endOf = (index: number) => Buffer.byteLength(lines.slice(0, index + 1).join('')) - (zeros ? 0 : 1);
    const left = events.filter((_, index) => endOf(index) <= cut);
    const tokens = left.reduce((sum, { usage }) => sum + (usage?.input_tokens ?? 0), 0);
    const totals = readLog(dir);
    expect(inputTokensIn(dir)).toBe(tokens);
    expect(totals.spending).toMatchObject({
      trials: left.filter(({ status }) => status && status !== 'error').length,
      minutes: left.slice(1).filter(({ type }) => type !== 'run_opened').length,
    });
    expect(totals).toEqual(readLog(folderWith({ 'events.jsonl': damaged })));

    (await openWriter(dir)).record({ type: 'warning', message: 'Written after the cut.' });
    expect(Object.values(readLog(dir).activity.warnings).at(-1)).toBe('Written after the cut.');
    expect(inputTokensIn(dir)).toBe(tokens);
  });
  await fc.assert(property, SEEDED);
});

test('JSON that is no event is skipped, as is an event with any field of another kind', () => {
  const dir = folderWith({});
  const known = [
    usageOf(7),
    { type: 'call_started', call: 1, role: 'agent', input_tokens: 7 },
    { type: 'trial_scored', store: 'trials', harness: 'h', task: 'a', n: 1 },
    { type: 'trial_finished', harness: 'h', task: 'a', n: 1, status: 'error', reason: 'It died.' },
    { type: 'batch_started', label: 'Baseline', trials: 9, stored: 0, stored_passes: 0 },
    { type: 'batch_finished', label: 'Baseline', trials: 9, passes: 1, errors: 0 },
    { type: 'warning', message: 'Careful.' },
  ];
  const spoiled = known.flatMap((event) =>
    ['time', ...Object.keys(event)].flatMap((field) =>
      [null, -1, [], {}].map((value) => lineOf({ ...event, [field]: value })),
    ),
  );
  const read = (lines: string[]) => {
    writeFileSync(eventLogPath(dir), [lineOf(usageOf(1)), ...lines, lineOf(usageOf(2), 1)].join(''));
    return readLog(dir);
  };
  const clean = read([]);

  expect(read([...spoiled, lineOf(usageOf('7')), lineOf({ type: 'constructor' })])).toEqual(clean);
  fc.assert(
    fc.property(fc.json(), (json) => void expect(read([`${json}\n`])).toEqual(clean)),
    SEEDED,
  );
});

test('a long log gets a checkpoint as it grows, and one that is damaged is ignored', async () => {
  const dir = folderWith({ 'events.jsonl': lineOf(usageOf(11)) });
  const cache = path.join(dir, 'events.cache');
  (await openWriter(dir)).record({ type: 'notice', message: 'x'.repeat(3 * CHECKPOINT_CHARS) });
  writeFileSync(eventLogPath(dir), lineOf(usageOf(100)), { flag: 'a' });

  // What the checkpoint covers is not read again, which only an edit to it can show.
  writeFileSync(
    eventLogPath(dir),
    readFileSync(eventLogPath(dir), 'utf8').replace('"input_tokens":11', '"input_tokens":22'),
  );
  expect(inputTokensIn(dir)).toBe(111);

  const saved = readFileSync(cache, 'utf8');
  for (const damaged of ['', saved.slice(0, -20), saved.replace('"input_tokens":11', '"input_tokens":33')]) {
    writeFileSync(cache, damaged);
    expect(inputTokensIn(dir)).toBe(122);
  }
});

test('settling after a kill does not count the time since, nor a trial that was never stored', async () => {
  const events = [
    { type: 'call_started', call: 1, role: 'agent', input_tokens: 7 },
    { type: 'trial_scored', store: 'trials', harness: 'h', task: 'a', n: 1 },
  ];
  const dir = folderWith({ 'events.jsonl': events.map(lineOf).join('') });

  await openWriter(dir);

  expect(readLog(dir).spending).toMatchObject({
    minutes: 1,
    trials: 0,
    usage: { agent: { input_tokens: 7, cost_usd: null, estimated: true } },
  });
});

test.each([
  ['a field', { label: 'Any label', is_final: true }, 'trace://final_h/a/1'],
  ["an earlier release's label", { label: 'Seed against final' }, 'trace://final_h/a/1'],
  ['neither', { label: 'Baseline' }, 'trace://h/a/1'],
])('an error links to its trial when the batch is marked as final by %s', (_mark, batch, link) => {
  const events = [
    { type: 'batch_started', trials: 1, stored: 0, stored_passes: 0, ...batch },
    { type: 'trial_finished', harness: 'h', task: 'a', n: 1, status: 'error' },
  ];
  const dir = folderWith({ 'events.jsonl': events.map(lineOf).join('') });

  expect(Object.keys(readLog(dir).activity.errors)).toEqual([link]);
});
