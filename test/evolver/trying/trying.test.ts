import { readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { describe, expect, test } from 'vitest';
import { callTool, textsOf } from '../../../src/demo/scripted-model.js';
import { variantTryLimits } from '../../../src/evolver/trying/limits.js';
import { verifyRun } from '../../../src/library/index.js';
import { openReplay } from '../../../src/report/replay.js';
import { writeReport } from '../../../src/report/site/write.js';
import { Budget } from '../../../src/run/budget/budget.js';
import { readSpending } from '../../../src/run/log/log.js';
import { NO_USAGE } from '../../../src/support/usage.js';
import { readRunOrAnalysis } from '../../../src/workflows/project/run-or-analysis.js';
import { KEY, taskFiles } from '../../cli/project.js';
import { record, roleOf } from '../../cli/scripts.js';
import { IS_THOROUGH } from '../../support/faults.js';
import { runIn, tryingProject, tryLinkIn, tryOn, write } from './fixtures.js';

const HOOK = [
  write('middleware/tell.sh', 'echo "Know a."\n'),
  callTool('replace', {
    path: 'workspace/code_agent.yaml',
    old_string: '\ntools:',
    new_string: '\nhooks:\n  start:\n    - command: bash "$AHE_WORKSPACE/middleware/tell.sh"\ntools:',
  }),
];
const RULE = callTool('replace', {
  path: 'workspace/systemprompt.md',
  old_string: 'Today',
  new_string: 'Know a.\nToday',
});
const FREE = { model: { price: { input: 0, output: 0 } } };
const recordRule = (_results, failure) => record(failure, 'system_rules', 'Tell it', ['needs-a']);

test('the Evolve Agent runs a hook and tries it, and no verdict counts the try', async () => {
  const { project, run, results, events } = await tryingProject(
    ['needs-a'],
    [
      ...HOOK,
      runIn(
        'needs-a',
        `bash "$AHE_WORKSPACE/middleware/tell.sh"; ls -A .. ../logs/*; env; seq 9999 >&2; echo ${KEY} DB_PASS=hunter2hunter2 >&2; exit 3`,
      ),
      tryOn('held'),
      tryOn('nowhere'),
      runIn('held', 'ls'),
      write('middleware/peek.sh', 'cat /solution/solve.sh\n'),
      tryOn('needs-a'),
      callTool('delete_file', { path: 'workspace/middleware/peek.sh' }),
      tryOn('needs-a'),
      (said) => callTool('read_trace', { link: tryLinkIn(said[9]) }),
      (said, failure) => record(`${failure} and ${tryLinkIn(said[9])}`, 'middleware', 'Tell it', ['needs-a']),
      tryOn('needs-a'),
      tryOn('needs-a'),
    ],
    { holdout: 'more/tasks', evolver: { max_tries: 2 } },
  );
  project.write(Object.fromEntries(Object.entries(taskFiles('held')).map(([file, text]) => [`more/${file}`, text])));
  const summary = await run();

  const [, , command, heldOut, unknown, heldOutCommand, , unsafe, , first, trace, recorded, second, over] = results();
  expect(command).toMatch(
    /^Exit code: 3\nstdout:\n```\nKnow a\.\n.*left out.*\[redacted\].*left in this round: 11\.$/s,
  );
  expect(command).not.toMatch(/^(tests|solution)$|API_KEY|hunter2/m);
  expect(command).not.toContain(project.dir);
  expect(command.length).toBeLessThan(14_000);
  expect(heldOut).toBe(unknown);
  expect(heldOut).toMatch(/^There is no training task of that name\. Use: needs-a\.\n.*: 2\.$/s);
  expect(heldOutCommand).toMatch(/^There is no training task/);
  expect(unsafe).toMatch(/belongs to the verifier.*: 2\.$/s);
  expect(first).toMatch(
    /^Outcome: pass \(reward 1, ending finished, 2 model calls, .*Fired: yes.*\n- fail \(reward 0.*: 1\.$/s,
  );
  expect(trace).toContain(`${tryLinkIn(first)}: pass`);
  expect(recorded).toContain('Recorded ch_001');
  expect(second).toMatch(/Fired: yes\. The trigger of this round's recorded changes/);
  expect(tryLinkIn(second)).toBe(tryLinkIn(first).replace(/1$/, '2'));
  expect(over).toContain('has reached its limit of 2 calls');

  // The harness that was tried twice is still run for its verdict.
  const harness = summary.final.harness;
  expect(tryLinkIn(first)).toBe(`trace://try_1_${harness}/needs-a/1`);
  expect(readdirSync(project.path(`runs/run/trials/${harness}/needs-a`))).toEqual(['1']);
  expect(readdirSync(project.path('runs/run/trials'))).toHaveLength(2);
  expect(events.filter(({ type }) => type === 'batch_started')).toHaveLength(3);
  expect(await readSpending(summary.dir)).toMatchObject({ trials: 6, tries: 2, commands: 1 });

  const replay = await openReplay(tryLinkIn(first), undefined, { runs: project.path('runs'), secrets: [] }, () => {});
  expect(replay.result.status).toBe('pass');
  const file = project.path('report.html');
  expect(await writeReport(await readRunOrAnalysis(summary.dir), { file, secrets: [] })).toMatchObject({ included: 6 });
  rmSync(project.path('runs/run/tries'), { recursive: true });
  await expect(verifyRun(summary.dir)).resolves.toBeDefined();
});

test('a rule that is edited beside a hook does not hide whether the hook fired', async () => {
  const { run, results } = await tryingProject(['needs-a'], [...HOOK, RULE, tryOn('needs-a')]);
  await run();

  expect(results()[3]).toMatch(/Fired: yes\. The trigger of the unrecorded edits/);
});

test('with no budget, a try comes on top of the cap, even of one that has no trial to spare', async () => {
  const script = [RULE, tryOn('needs-a'), recordRule];
  const { run, results } = await tryingProject(['needs-a'], script, { policy: 'measured' });
  const { trials, cap, changes } = await run();

  expect(results()[1]).toMatch(/^Outcome: pass.*Fired: yes\. The edited rules/s);
  expect([trials, changes[0].effect.trials_with.passes]).toEqual([cap.trials + 1, 1]);
});

test('a failed try is not evidence by itself, and the leak guard learns what its tests print', async () => {
  const { project, run, results, requestsOf } = await tryingProject(
    ['needs-a'],
    [
      write('tools/unused.sh', 'true\n'),
      tryOn('needs-a'),
      callTool('discard_edits', {}),
      RULE,
      (said) => record(tryLinkIn(said[1]), 'system_rules', 'Tell it', ['needs-a']),
      callTool('replace', { path: 'workspace/systemprompt.md', old_string: 'Know a.', new_string: 'Answer 7654321.' }),
      recordRule,
    ],
    { evolver: { max_commands: 0 } },
  );
  const seen = project.path('seen');
  const script = `[ -e ${seen} ] && echo "expected $((7654320 + 1))"; touch ${seen}; echo 0 > "$AHE_LOGS/verifier/reward.txt"`;
  project.write({ 'tasks/needs-a/tests/test.sh': script });
  rmSync(project.path('tasks/needs-a/solution'), { recursive: true });
  await run();

  expect(results()[1]).toMatch(/^Outcome: fail.*Fired: no\. Nothing loads tools\/unused\.sh/s);
  expect(results()[4]).toContain('that is not a try');
  expect(results()[6]).toContain('holds "7654321", which needs-a expects');
  expect(JSON.stringify(requestsOf('evolver')[0])).not.toContain('run_in_sandbox');
});

test('a resume pays for no try, command or reply twice, and a refusal for the budget stands', async () => {
  const { run, results, events, requestsOf } = await tryingProject(
    ['needs-a'],
    [RULE, runIn('needs-a', 'date +%s%N'), tryOn('needs-a'), tryOn('needs-a'), tryOn('needs-a'), recordRule],
    { budget: { trials: 3 } },
  );
  const stoppingAt = (isTime) => {
    const stop = new AbortController();
    return { signal: stop.signal, onEvent: (event) => isTime(event) && stop.abort(new Error('stopped')) };
  };
  // Between the try's trial and its answer, then once the budget has refused the second try.
  const isTried = ({ type, harness }) => type === 'trial_finished' && harness.startsWith('try_');
  await expect(run(stoppingAt(isTried))).rejects.toThrow('stopped');
  const isRefused = ({ type }) => type === 'usage' && requestsOf('evolver').length === 5;
  await expect(run(stoppingAt(isRefused))).rejects.toThrow('stopped');
  const summary = await run({ config: { budget: { trials: 4 } } });

  expect(results()[2]).toMatch(/^Outcome: pass.*Fired: yes\. The edited rules.*: 3\.$/s);
  expect(results()[3]).toMatch(/^The budget has no room for this try.*: 3\.$/s);
  expect(results()[4]).toMatch(/^Outcome: pass.*: 2\.$/s);
  expect(events.filter(({ type }) => type === 'try_started').map(({ kind }) => kind)).toEqual([
    'command',
    'trial',
    'trial',
  ]);
  const turns = requestsOf('evolver').map((request) => textsOf(request, 'assistant').length);
  expect(turns.filter((turn) => turn !== 4)).toEqual([0, 1, 2, 3, 5, 6]);
  expect(summary).toMatchObject({ trials: 4, changes: [{ verdict: 'keep' }] });
});

test.runIf(IS_THOROUGH)('an outage in a try stops the run, and the Evolve Agent never hears of it', async () => {
  const { project, run, results } = await tryingProject(['needs-a'], [RULE, tryOn('needs-a')]);
  let isDown = true;
  const proxy = createServer(async (incoming, response) => {
    const body = Buffer.concat(await incoming.toArray()).toString();
    const isTrying =
      roleOf(JSON.parse(body)) === 'agent' && project.requests.some((each) => roleOf(each) === 'evolver');
    if (isDown && isTrying) return void response.writeHead(503).end();
    const reply = await fetch(`${project.env.OPENAI_BASE_URL}/chat/completions`, { method: 'POST', body });
    response.writeHead(200, { 'content-type': reply.headers.get('content-type') }).end(await reply.text());
  });
  await new Promise((resolve) => proxy.listen(0, '127.0.0.1', resolve));
  const config = { model: { base_url: `http://127.0.0.1:${proxy.address().port}/v1` } };
  try {
    await expect(run({ config })).rejects.toMatchObject({ exitCode: 3 });
    isDown = false;
    expect(await run({ config })).toMatchObject({ trials: 2 });
  } finally {
    proxy.close().closeAllConnections();
  }
  expect(results()[1]).toMatch(/^Outcome: pass.*: 3\.$/s);
});

test("a command is held to the user's rules, and gets no secret that a trial is passed", async () => {
  const { project, run, results } = await tryingProject(
    ['needs-a'],
    [runIn('needs-a', 'curl localhost'), runIn('needs-a', 'rev "$AHE_WORKSPACE/notes.sh"')],
    { permissions: { deny: ['Bash(curl:*)'] }, pass_secrets: ['DB_PASSWORD'] },
  );
  project.write({ 'workspace/notes.sh': 'DB_PASSWORD=hunter2hunter2\n' });
  await run();
  expect(results()[0]).toMatch(/^The command was not run.*curl.*: 12\.$/s);
  expect(results()[1]).toContain('redlohecalp');
});

test.runIf(IS_THOROUGH)('a try that outruns the budget is stopped, and the round is still verified', async () => {
  const looping = callTool('replace', {
    path: 'workspace/systemprompt.md',
    old_string: 'Today',
    new_string: 'Loop.\nToday',
  });
  const { project, run, results } = await tryingProject(
    ['needs-a'],
    [looping, tryOn('needs-a'), callTool('discard_edits', {}), RULE, recordRule],
    { model: { price: { input: 1000, output: 0 } }, budget: { usd: 10 }, evolver: FREE, debugger: FREE },
  );
  const usual = project.script;
  project.script = (request) =>
    roleOf(request) === 'agent' && textsOf(request, 'system')[0].includes('Loop.')
      ? callTool('run_shell_command', { command: 'true' })
      : usual(request);
  const summary = await run();
  expect(results()[1]).toMatch(/^The try was stopped.*says nothing about your edit.*: 3\.$/s);
  expect(summary).toMatchObject({ trials: 2, changes: [{ verdict: 'keep' }] });
  expect(summary.usage.total.cost_usd).toBeLessThanOrEqual(10);
});

test.runIf(IS_THOROUGH)('a command that ends its own sandbox does not stop the run', async () => {
  const { run, results } = await tryingProject(['needs-a'], [runIn('needs-a', 'rm -rf "$PWD"; kill -9 $PPID $$')]);
  await run();
  expect(results()[0]).toMatch(/^(Exit code: 137|The command gave no result)/);
});

test.runIf(IS_THOROUGH)('variants each have their share and their own tries, under the measured policy', async () => {
  const { run, requestsOf } = await tryingProject(
    ['needs-a', 'needs-b'],
    [RULE, tryOn('needs-a'), tryOn('needs-a'), recordRule],
    { policy: 'measured', variants: 2, budget: { trials: 24 }, evolver: { max_tries: 3 } },
  );
  const summary = await run();
  const links = requestsOf('evolver').flatMap((request) =>
    textsOf(request, 'tool').flatMap((text) => tryLinkIn(text) ?? []),
  );
  const places = [...new Set(links)].map((link) => link.replace(/_[0-9a-f]+\/needs-a/, ''));
  expect(places.sort()).toEqual(['trace://try_1a/1', 'trace://try_1a/2', 'trace://try_1b/1']);
  expect(summary.trials).toBeLessThanOrEqual(24);
});

test.runIf(IS_THOROUGH)('a command is stopped while there is still time to verify the round', async () => {
  const { run, results } = await tryingProject(
    ['needs-a'],
    [RULE, runIn('needs-a', 'sleep 200'), runIn('needs-a', 'true'), recordRule],
    { budget: { minutes: 0.75 } },
  );
  expect(await run()).toMatchObject({ changes: [{ verdict: 'keep' }] });
  expect(results()[1]).toMatch(/^The command was stopped/);
  expect(results()[2]).toMatch(/^The budget has no room for this command/);
});

describe('limits', () => {
  test.for([
    [4, 1, 1, [4]],
    [4, 3, 1, [2, 1, 1]],
    [4, 3, 2, [1, 1, 2]],
    [2, 3, 1, [1, 1, 0]],
    [0, 2, 1, [0, 0]],
  ])('%i tries among %i variants in round %i are %j', ([total, variants, iteration, shares]) => {
    const limits = { max_tries: total, max_commands: 0 };
    expect(shares.map((_, index) => variantTryLimits(limits, { index, variants, round: iteration }).max_tries)).toEqual(
      shares,
    );
  });

  test.for(['usd', 'trials', 'minutes'])('spending all the %s to spare leaves the reserved trials', (unit) => {
    const after = (spent) => {
      const amounts = { usd: 20, trials: 20, minutes: 20, [unit]: 20 + spent };
      const usage = { agent: { ...NO_USAGE, cost_usd: amounts.usd }, debugger: NO_USAGE, evolver: NO_USAGE };
      return Object.assign(new Budget({ [unit]: 100 }, { ...amounts, usage }), { reserve: 8 });
    };
    const spare = after(0).spareForTries(10)[unit];
    expect(after(spare).room).toBeGreaterThanOrEqual(10);
    expect(after(spare).room).toBeLessThan(20);
  });
});
