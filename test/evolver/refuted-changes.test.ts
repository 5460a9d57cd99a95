import { createPatch } from 'diff';
import { expect, test } from 'vitest';
import { RefutedChanges } from '../../src/evolver/refuted-changes.js';
import { renderBriefHistory } from '../../src/workflows/evolve/round/history.js';
import { predictionRecord } from '../../src/workflows/evolve/summary/predictions.js';

function change(text: string, fields = {}, fixes = ['a', 'b']) {
  return {
    ...{ change_id: 'ch_001', component: 'system_rules', summary: text, verdict: 'revert', outcome: 'refuted' },
    patch: createPatch('systemprompt.md', '', `${text}\n`),
    predicted_impact: { expected_fixes: fixes, at_risk_regressions: [] },
    result: { false_predictions: fixes },
    counts: [{ task: 'a', after: { passes: 0, failures: 2, errors: 0 } }],
    ...fields,
  };
}

test('a refuted diff cannot come back in other spacing or case, and an unproven one can', () => {
  const refuted = new RefutedChanges([[change('Be careful.'), change('Be quick.', { outcome: 'unproven' })]]);
  expect(() => refuted.refuseRepeat(change('\nbe  CAREFUL.'))).toThrow('the edits of ch_001');
  expect(() => refuted.refuseRepeat(change('Be quick.'))).not.toThrow();
});

test('two failed rounds close a component to those tasks alone', () => {
  const [first, second, third] = ['One.', 'Two.', 'Three.'].map((text) => change(text));
  expect(() => new RefutedChanges([[first, second]]).refuseRepeat(third)).not.toThrow();

  const refuted = new RefutedChanges([[first], [second]]);
  expect(() => refuted.refuseRepeat(third)).toThrow('failed to fix a, b in two rounds');
  expect(() => refuted.refuseRepeat({ ...third, component: 'middleware' })).not.toThrow();
  expect(() => refuted.refuseRepeat(change('Three.', {}, ['c']))).not.toThrow();
});

test('a change that the budget cut short is neither a dead end nor a false prediction', () => {
  const cut = { outcome: 'unproven', is_cut_short: true };
  const rounds = [[change('One.')], [change('Two.', cut)]];
  expect(new RefutedChanges(rounds).exhaustedTasksByComponent.size).toBe(0);
  expect(predictionRecord(rounds).fixes.predicted).toBe(2);
});

test('precision and recall count predicted tasks against observed ones', () => {
  const result = { expected_fixes_verified: ['a'], unexpected_fixes: ['x', 'y', 'z'], regressions_observed: ['r'] };
  expect(predictionRecord([[change('One.', { result }), change('Never tried.', { counts: [] }, ['c'])]])).toMatchObject(
    {
      fixes: { precision: 0.5, recall: 0.25 },
      regressions: { precision: null, recall: 0 },
    },
  );
});

test('a predicted fix that pooled trials left unsettled is neither a hit nor a miss', () => {
  const result = { expected_fixes_verified: ['a'], false_predictions: ['b'] };
  const { fixes } = predictionRecord([[change('One.', { effect: {}, result }, ['a', 'b', 'c', 'd'])]]);
  expect(fixes).toMatchObject({ predicted: 2, precision: 0.5 });
});

test('the history in the prompt stays under 26,000 characters for 200 rounds, and ends with the newest', () => {
  const rounds = Array.from({ length: 200 }, (_, index) => ({
    ...{ iteration: index + 1, base: 'h', score: { passes: 1, trials: 2 }, note: 'Words. '.repeat(500) },
    manifest: { changes: [1, 2, 3, 4].map((n) => change(`Idea ${index}.${n}`, { root_cause: 'Why. '.repeat(400) })) },
  }));
  const brief = renderBriefHistory({ rounds }, new RefutedChanges(rounds.map(({ manifest }) => manifest.changes)));
  expect(brief.length).toBeLessThan(26_000);
  expect(brief).toMatch(/Dead ends[\s\S]*Only in history.md: \d+ changes[\s\S]*Idea 197.4[\s\S]*## iteration_200/);
});
