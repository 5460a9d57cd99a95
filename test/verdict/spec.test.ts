import { describe, expect, it } from 'vitest';
import type { TrialStatus } from '../../src/support/events.js';
import { type Lab, type Prediction, tallyOf } from '../../src/verdict/policy.js';
import { compareEvaluations, judgeEvaluation, specPolicy } from '../../src/verdict/spec.js';

/** A letter for each trial of each task: `{ a: 'pf' }` is a pass, then a failure. */
type Trials = Record<string, string>;
const STATUSES = { p: 'pass', f: 'fail', e: 'error' } as const;
const statusesOf = (letters: string): TrialStatus[] => [...letters].map((letter) => STATUSES[letter]);
const scoresOf = (trials: Trials) =>
  new Map(Object.entries(trials).map(([task, letters]) => [task, tallyOf(statusesOf(letters))]));

const BASELINE: Trials = { x: 'ff', y: 'ff', z: 'pf', a: 'pp', b: 'pp', c: 'pp', d: 'pp', e: 'pp' };
const change = (id: string, fixes: string, risks = ''): Prediction => ({
  id,
  expectedFixes: [...fixes],
  atRisk: [...risks],
});

function judge(changes: Prediction[], flips: Trials, critical: string[] = [], baseline = BASELINE) {
  return judgeEvaluation(
    changes,
    compareEvaluations(scoresOf(baseline), scoresOf({ ...baseline, ...flips })),
    critical,
  );
}

describe('the verdict of one change', () => {
  it.each([
    ['keep', 'every expected fix passes', change('1', 'xy'), { x: 'pp', y: 'pp' }, '2 of 2 expected fixes pass'],
    ['keep', 'a declared risk did not happen', change('1', 'x', 'ab'), { x: 'pp' }, 'No regression'],
    ['keep', 'it expects no fix and does no harm', change('1', ''), {}, 'It named no expected fix'],
    ['keep', 'a task that was flaky now fails', change('1', 'x', 'z'), { x: 'pp', z: 'ff' }, 'No regression'],
    ['partial', 'only some expected fixes pass', change('1', 'xy'), { x: 'pp' }, '1 of 2 expected fixes pass: x'],
    ['partial', 'one unnamed task regressed', change('1', 'x'), { x: 'pp', a: 'pf' }, 'Regressed: a'],
    ['revert', 'no expected fix passes', change('1', 'xy'), { z: 'pp' }, 'No expected fix passes: x, y'],
    ['revert', 'its fix passes only sometimes', change('1', 'x'), { x: 'pf' }, 'No expected fix passes: x'],
    ['revert', 'its fix was not evaluated', change('1', 'q'), {}, 'No expected fix passes: q'],
    ['revert', 'a task it put at risk regressed', change('1', 'x', 'a'), { x: 'pp', a: 'pf' }, 'at risk regressed: a'],
    [
      'revert',
      'two unnamed tasks regressed',
      change('1', 'x'),
      { x: 'pp', a: 'ff', b: 'ff' },
      '2 tasks that no change',
    ],
    ['revert', 'it only saves, and one regressed', { ...change('1', ''), isForCost: true }, { a: 'pf' }, 'save tokens'],
    ['revert', 'a critical task regressed', change('1', 'x'), { x: 'pp', e: 'pf' }, 'critical task regressed: e'],
  ])('is %s when %s', (verdict, _, predicted, flips, reason) => {
    expect(judge([predicted], flips, ['e'])).toMatchObject([{ verdict, reason: expect.stringContaining(reason) }]);
  });

  it('is revert for one predicted fix and five new failures', () => {
    const [judgement] = judge([change('1', 'x')], { x: 'pp', a: 'ff', b: 'ff', c: 'ff', d: 'ff', e: 'ff' });
    expect(judgement).toMatchObject({ verdict: 'revert', fixesVerified: ['x'], regressions: [...'abcde'] });
  });

  it('comes with the findings and the counts behind it', () => {
    const [{ counts, ...judgement }] = judge([change('1', 'xy', 'b')], { x: 'pp', z: 'pp', a: 'fe' });
    expect(judgement).toMatchObject({
      fixesVerified: ['x'],
      falsePredictions: ['y'],
      unexpectedFixes: ['z'],
      regressions: ['a'],
    });
    expect(counts.map(({ task }) => task)).toEqual([...'xybaz']);
    expect(counts.at(-2)).toEqual({
      task: 'a',
      before: { passes: 2, failures: 0, errors: 0 },
      after: { passes: 0, failures: 1, errors: 1 },
    });
  });
});

describe('the verdicts of several changes', () => {
  const both = { x: 'pp', y: 'pp' };
  it.each([
    ['only one works', { x: 'pp' }, [], ['keep', 'revert']],
    ['a task that the second put at risk regressed', { ...both, a: 'ff' }, [], ['keep', 'revert']],
    ['that task is critical', { ...both, a: 'ff' }, ['a'], ['revert', 'revert']],
    ['one more task regressed', { ...both, a: 'ff', b: 'ff' }, [], ['partial', 'revert']],
    ['two tasks that neither named regressed', { ...both, b: 'ff', c: 'ff' }, [], ['revert', 'revert']],
  ])('are their own when %s', (_, flips, critical, verdicts) => {
    const judgements = judge([change('1', 'x'), change('2', 'y', 'a')], flips, critical);
    expect(judgements.map(({ verdict }) => verdict)).toEqual(verdicts);
    expect(judgements.flatMap(({ unexpectedFixes }) => unexpectedFixes)).toEqual([]);
  });
});

describe('errors', () => {
  it('neither spoil a fix nor make a regression, and are named', () => {
    expect(judge([change('1', 'x', 'c')], { x: 'pe', a: 'ee', c: 'ep' })).toMatchObject([
      { verdict: 'keep', regressions: [], reason: expect.stringContaining('Not scored, because of errors: a.') },
    ]);
  });

  it.each([
    ['a task at risk', { a: 'ee' }, {}],
    ['the baseline of a task at risk', { a: 'ff' }, { a: 'ee' }],
    ['a critical task', { e: 'ee' }, {}],
    ['a second regression', { b: 'ff', c: 'ee' }, {}],
  ])('leave a change unproven when they hide %s', (_, flips, before) => {
    expect(judge([change('1', 'x', 'a')], { x: 'pp', ...flips }, ['e'], { ...BASELINE, ...before })).toMatchObject([
      { verdict: 'revert', isBlockedByErrors: true },
    ]);
  });

  it('leave a change unproven, and not refuted, when they hide its only hope', () => {
    expect(judge([change('1', 'xy')], { x: 'ee' })).toMatchObject([
      { verdict: 'revert', isBlockedByErrors: true, falsePredictions: ['y'] },
    ]);
  });

  it('do not excuse harm that was seen', () => {
    const [judgement] = judge([change('1', 'x', 'a')], { x: 'ee', a: 'ff' });
    expect([judgement.verdict, judgement.isBlockedByErrors]).toEqual(['revert', undefined]);
  });
});

describe('the spec policy', () => {
  /** `flips` gives what each set of changes does to the baseline, and `needs` what a change cannot stand without. */
  async function judgeRound(changes: Prediction[], flips: Record<string, Trials>, needs: Record<string, string> = {}) {
    const evaluated: string[] = [];
    const lab: Lab = {
      compatibleAmong: async (ids) => ids.filter((id) => !needs[id] || ids.includes(needs[id])),
      async roll(batch) {
        const subset = batch[0].changes.join('');
        evaluated.push(subset);
        const letters = { ...BASELINE, ...flips[subset] };
        return batch.map(({ task, n }) => ({ task, status: statusesOf(letters[task])[n - 1] }));
      },
    };
    const round = { changes, tasks: Object.keys(BASELINE), criticalTasks: [], k: 2 };
    const { judgements } = await specPolicy.judge(round, lab);
    return { evaluated, judgements, verdicts: judgements.map(({ id, verdict }) => `${id} ${verdict}`) };
  }
  const two = [change('1', 'x'), change('2', 'y')];

  it('evaluates once when every change stays', async () => {
    expect(await judgeRound(two, { 12: { x: 'pp', y: 'pp' } })).toMatchObject({
      evaluated: ['', '12'],
      verdicts: ['1 keep', '2 keep'],
    });
  });

  it('evaluates what is left after a revert, and answers in the order of the changes', async () => {
    expect(await judgeRound(two, { 12: { y: 'pp' }, 2: { y: 'pp' } })).toMatchObject({
      evaluated: ['', '12', '2'],
      verdicts: ['1 revert', '2 keep'],
    });
  });

  it('reverts a change whose fix was really the work of a reverted one', async () => {
    expect((await judgeRound(two, { 12: { y: 'pp' } })).verdicts).toEqual(['1 revert', '2 revert']);
  });

  it('reverts a change that cannot stand without a reverted one, and spends no more', async () => {
    const { evaluated, judgements } = await judgeRound(two, { 12: { y: 'pp' } }, { 2: '1' });
    expect(evaluated).toEqual(['', '12']);
    expect(judgements[1]).toMatchObject({ verdict: 'revert', reason: expect.stringContaining('cannot stand') });
  });
});
