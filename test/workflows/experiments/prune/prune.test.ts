import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../../../src/config/config.js';
import { openReplay } from '../../../../src/report/replay.js';
import { readReport } from '../../../../src/report/report.js';
import { requireRun } from '../../../../src/run/run.js';
import type { AheEvent } from '../../../../src/support/events.js';
import { planPrune } from '../../../../src/workflows/experiments/prune/plan/plan.js';
import { prune } from '../../../../src/workflows/experiments/prune/prune.js';
import { rejudgePruneRun } from '../../../../src/workflows/experiments/prune/rejudge.js';
import type { PruneRequest } from '../../../../src/workflows/experiments/prune/request.js';
import type { PruneReport } from '../../../../src/workflows/experiments/prune/result.js';
import { readRunOrAnalysis } from '../../../../src/workflows/project/run-or-analysis.js';
import type { Project } from '../../../cli/project.js';
import { IS_THOROUGH } from '../../../support/faults.js';
import { agent, CONFIG, prunable, RULES, SECRET } from './project.js';

const BUDGET = { trials: 64 };

async function commandIn(project: Project, env = project.env) {
  const events: AheEvent[] = [];
  const config = await loadConfig({ cwd: project.dir, flags: {}, env });
  return { config, events, emit: (event: AheEvent) => void events.push(event), signal: new AbortController().signal };
}

const run = async (project: Project, request: PruneRequest = {}) =>
  prune(await commandIn(project), { shouldCheck: false, ...request });

function partWith({ parts }: Pick<PruneReport, 'parts'>, words: string) {
  const found = parts.filter(({ text, name }) => (text ?? name).includes(words));
  expect(found).toHaveLength(1);
  return found[0] as PruneReport['parts'][number];
}

test('a plan lists the parts with no key, and what cannot work is refused before anything is spent', async () => {
  const project = await prunable({ protect: ['the facts', 'no such rule'] });
  const command = await commandIn(project, {});
  const plan = await planPrune(command, { budget: BUDGET });

  expect(plan.parts.map(({ kind, protection }) => [kind, protection])).toEqual([
    ['rule', 'protect'],
    ['rule', null],
    ['rule', 'prohibition'],
    ['skill', null],
  ]);
  expect(plan).toMatchObject({ tasks: 3, held_out: 2, is_affordable: true });
  expect(plan.rollouts.measuring + plan.rollouts.confirmation).toBe(BUDGET.trials);
  const listedTokens = [...plan.parts, ...plan.fixed].reduce((sum, part) => sum + part.tokens_per_call, 0);
  expect(plan.tokens_per_call / listedTokens).toBeCloseTo(1, 1);
  expect(command.events).toMatchObject([{ type: 'warning', message: expect.stringContaining('"no such rule"') }]);

  const refusals: [PruneRequest, RegExp][] = [
    [{ budget: { trials: 5 } }, /too small.*--budget-trials of 7/],
    [{ budget: { trials: 9 }, apply: true }, /too small.*--budget-trials of 11/],
    [{ budget: { usd: 5 } }, /needs the model's price/],
    [{ branch: 'a..b' }, /cannot name a git branch/],
    [{ branch: 'main' }, /already exists/],
    [{ branch: 'lean', apply: true }, /Pass one of the two/],
    [{ remove: ['skill-migration'] }, /Did you mean skill-migrations/],
    [{ remove: [plan.parts[0]?.id ?? ''] }, /protect in ahe.yaml/],
    [{ remove: [plan.fixed[0]?.id ?? ''] }, /never removes/],
  ];
  for (const [request, message] of refusals) await expect(run(project, request)).rejects.toThrow(message);
  project.configure({ ...CONFIG, model: { price: { input: 20, output: 100 } } });
  await expect(run(project, { askAboutCost: async () => false })).rejects.toThrow(/Nothing was spent. --budget-usd/);
  expect([project.requests, existsSync(project.path('runs'))]).toEqual([[], false]);
});

test('one measurement serves a report, a removal that is refused, a branch and the work tree', async () => {
  const project = await prunable();
  const before = project.read('workspace/systemprompt.md');
  const tasksAsked = (from: number) => new Set(JSON.stringify(project.requests.slice(from)).match(/Solve [\w-]+/g));

  const measured = await run(project, { budget: BUDGET });
  const harmful = partWith(measured, 'make check');
  const helpful = partWith(measured, RULES.helpful);
  expect(harmful).toMatchObject({
    conclusion: 'harms',
    removal: 'harms',
    removed: false,
    file: 'systemprompt.md',
    line: 2,
  });
  expect(helpful).toMatchObject({ conclusion: 'helps', removal: null });
  expect(partWith(measured, 'force-push')).toMatchObject({ protection: 'prohibition', removal: null });
  expect(partWith(measured, 'migrations')).toMatchObject({
    conclusion: 'not_exercised',
    fired: { trials: 0 },
    removal: null,
  });
  expect(tasksAsked(0)).toEqual(new Set(['Solve needs-1', 'Solve hurt-1', 'Solve hurt-2']));
  expect(project.git('.', 'status', '--porcelain')).toBe('');
  const { config } = await commandIn(project);
  const statusOf = async (link = '') => (await openReplay(link, undefined, config, () => {})).result?.status;
  expect([await statusOf(harmful.traces[0]?.with), await statusOf(harmful.traces[0]?.without)]).toEqual([
    'fail',
    'pass',
  ]);

  const paid = project.requests.length;
  const shown = await project.ahe('prune');
  expect(shown.stdout).toMatch(/Run the tests .* harms +to remove\n[\s\S]*●[─ ]*│/);
  expect(shown.stdout).not.toContain('\x1b');
  expect(shown.stdout.split('\n').filter((line) => line.length > 80)).toEqual([]);
  project.configure({ ...CONFIG, protect: ['make check'] });
  const guarded = await run(project, { apply: true });
  expect(guarded.outcome).toBe('nothing_to_remove');
  expect(partWith(guarded, 'make check').kept_because).toMatch(/protect.*even one that harms/);
  project.configure(CONFIG);
  expect(project.requests).toHaveLength(paid);

  const worse = await project.ahe('prune', '--apply', '--remove', helpful.id, '--skip-check', '--json');
  expect([worse.code, JSON.parse(worse.stdout)]).toMatchObject([
    1,
    { outcome: 'worse', confirmation: { on: 'held_out' } },
  ]);
  expect(await statusOf(JSON.parse(worse.stdout).confirmation.differences[0].trace)).toBe('fail');
  expect(tasksAsked(paid)).toEqual(new Set(['Solve needs-8', 'Solve needs-9']));

  const branched = await run(project, { branch: 'lean' });
  expect(branched).toMatchObject({ run: measured.run, outcome: 'removed', adoption: { branch: 'lean', commits: 2 } });
  expect(branched.trials).toBeLessThanOrEqual(BUDGET.trials);
  expect(project.git('.', 'status', '--porcelain')).toBe('');
  const lean = before.replace(`- ${RULES.harmful}\n`, '');
  expect(project.git('.', 'show', 'lean:workspace/systemprompt.md')).toBe(lean.trim());
  const summary = project.read(`runs/${measured.run}/summary.md`);
  expect(summary).toMatch(/1 of 4 parts removed[\s\S]*2 held-out tasks/);

  project.write({ 'workspace/systemprompt.md': `${before}\nA later rule.\n` });
  const applied = await run(project, { apply: true, runName: measured.run });
  expect(applied).toMatchObject({ outcome: 'removed', trials: branched.trials });
  expect(project.read('workspace/systemprompt.md')).toBe(`${lean}\nA later rule.\n`);

  const more = await run(project, { apply: true, remove: ['skill-migrations'], budget: { trials: 80 } });
  expect(more).toMatchObject({ run: measured.run, adoption: { changes: ['ch_002'] } });
  expect(more.trials - branched.trials).toBeLessThanOrEqual(4);
  expect(existsSync(project.path('workspace/skills'))).toBe(false);
  expect((await run(project, { apply: true })).adoption?.status).toBe('nothing_new');
  const validated = JSON.parse((await project.ahe('validate', '--base', 'main', '--json')).stdout);
  expect(validated.findings.filter(({ rule }: { rule: string }) => /manifest|evidence/.test(rule))).toEqual([]);

  const rejudged = await rejudgePruneRun(await requireRun(config.runs, measured.run), config);
  expect(rejudged).toMatchObject({ agrees: true, manifests: [{ verdict: 'keep' }, { verdict: 'keep' }] });

  const report = await readReport(await readRunOrAnalysis(measured.dir), []);
  expect(report.run?.findings?.parts.filter(({ removed }) => removed)).toHaveLength(2);
  const manifests = project.files('workspace/manifests').map((file) => project.read(`workspace/manifests/${file}`));
  const written = [JSON.stringify([more, report]), summary, ...manifests, project.git('.', 'log', 'lean')];
  expect(written.join('\n')).not.toContain(SECRET);
});

describe.runIf(IS_THOROUGH)('a run that is stopped', () => {
  const findingsOf = ({ parts, outcome, trials }: PruneReport) => ({ parts, outcome, trials });
  const FLAGS = ['prune', '--apply', '--budget-trials', '64', '--skip-check'];

  test('by kills ends as one that is not', async () => {
    const [calm, project] = [await prunable(), await prunable()];
    const expected = await calm.result(...FLAGS);
    for (const calls of [4, 30, 30, 30]) {
      const { child, ended } = project.start(...FLAGS);
      const last = project.requests.length + calls;
      project.script = (request) => {
        if (project.requests.length >= last) child.kill('SIGKILL');
        return agent(request);
      };
      await ended;
    }
    project.script = agent;

    const resumed = await project.result(...FLAGS);

    expect(resumed.parts.map(({ conclusion, effect }) => [conclusion, effect.score])).toEqual(
      expected.parts.map(({ conclusion, effect }) => [conclusion, effect.score]),
    );
    expect(findingsOf(resumed)).toMatchObject({ outcome: 'removed', trials: expected.trials });
    expect(project.read('workspace/systemprompt.md')).toBe(calm.read('workspace/systemprompt.md'));
  });

  test('by a small budget gives wide intervals, and a higher one measures on', async () => {
    const project = await prunable();
    const small = await run(project, { budget: { trials: 8 } });
    expect(small).toMatchObject({ is_cut_short: true, lean: undefined });
    expect(small.trials).toBeLessThanOrEqual(8);

    expect((await run(project, { budget: BUDGET, apply: true })).trials).toBe(small.trials);
    const larger = await run(project, { budget: BUDGET });
    expect([larger.run, partWith(larger, 'make check').conclusion]).toEqual([small.run, 'harms']);
  });
});
