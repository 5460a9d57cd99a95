import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { loadHarness } from '../../src/agent/agent.js';
import { loweredEffort } from '../../src/model/request/effort.js';
import { assetPath } from '../../src/support/assets.js';
import { call, INSTRUCTION, say, shell, useTrials } from '../agent/fixtures.js';
import { edited, SEED } from '../harness/fixtures.js';
import { output } from '../sandbox/fixtures.js';
import { failure, modelWith, registration, said, WITH_TOOLS, withStock } from './fixtures.js';

const { trial, startSandbox } = useTrials();
const containing = (text: string) => expect.stringContaining(text);
const idle = (steps: number) => Array(steps).fill(shell(':'));
const stockText = (file: string) => readFileSync(assetPath(`stock/${file}`), 'utf8');
const NAMES = readdirSync(assetPath('stock/middleware')).map((file) => file.replace('.ts', ''));

/** For each middleware, a trial in which it acts. */
const OCCASIONS = {
  'context-compaction': Array(10).fill(shell('seq 1500')),
  'execution-risk-hints': [shell('rm -rf gone')],
  'llm-failover': [failure('unavailable', 503)],
  'local-context': [],
  'long-tool-output': [shell('seq 5000')],
  'loop-detection': Array(3).fill(shell('false')),
  'pre-completion-checklist': [],
  'ralph-loop': [shell('echo >a')],
  'reasoning-sandwich': idle(4),
  'round-reminder': [],
};

describe.each(NAMES)('%s', (name) => {
  async function play(workspace) {
    const fallbacks = [modelWith({ name: 'spare' })];
    const model = modelWith({ contextTokens: 16_000, reasoningEffort: 'high', fallbacks }, OCCASIONS[name]);
    const done = await trial(workspace, [], { model }).catch(() => undefined);
    const sent = [model, ...fallbacks].map(({ requests }) =>
      requests.map(({ messages, effort }) => [messages, effort]),
    );
    return { sent, traced: done ? [...done.interventions, ...said(done)] : [], ending: done?.ending.kind };
  }

  test('changes what the model is sent and shows in the trace, also as a copy, and not when disabled', async () => {
    const absent = await play(WITH_TOOLS);
    expect(absent.traced).toEqual([]);
    expect(await play(withStock(name, {}, { enabled: false }))).toEqual(absent);
    const copy = edited(SEED, {
      ...registration([{ import: 'middleware.copy' }]),
      'middleware/copy.ts': stockText(`middleware/${name}.ts`),
    });
    for (const workspace of [withStock(name), copy]) {
      const present = await play(workspace);
      expect(present.ending).toBe('finished');
      expect(present.sent).not.toEqual(absent.sent);
      expect(present.traced).not.toEqual([]);
    }
  });

  test('has every param in its own section of docs/reference/stock.md', async () => {
    const { defaults } = await import(assetPath(`stock/middleware/${name}.ts`));
    const sections = readFileSync(assetPath('docs/reference/stock.md'), 'utf8').split(/^#+ /m);
    const section = sections.find((text) => text.startsWith(`${name}\n`));
    for (const [key, value] of Object.entries(defaults))
      expect(section).toContain(Array.isArray(value) ? `\`${key}` : `\`${key}: ${value}\``);
  });
});

test.each([
  ['context-compaction', { threshold: 75 }, 'threshold'],
  ['context-compaction', { strategy: 'drop' }, 'clear or summarize'],
  ['execution-risk-hints', { extra_rules: [{ command: '(', hint: 'x' }] }, 'execution-risk-hints'],
  ['execution-risk-hints', { rules: [{ comand: 'a', hint: 'x' }] }, 'comand'],
  ['llm-failover', { error_types: ['slow'] }, 'error_types'],
  ['local-context', { max_depth: 99 }, 'max_depth'],
  ['long-tool-output', { max_output_chars: 0 }, 'max_output_chars'],
  ['loop-detection', { max_edits_per_file: 0 }, 'max_edits_per_file'],
  ['pre-completion-checklist', { checklist: [] }, 'checklist must'],
  ['ralph-loop', { extra_patterns: ['('] }, 'ralph-loop'],
  ['reasoning-sandwich', { build_effort: 'some' }, 'build_effort'],
  ['round-reminder', { at_shares_left: [50] }, 'at_shares_left'],
])('%s refuses %j at load', async (name, params, reason) => {
  await expect(loadHarness(withStock(name, params))).rejects.toThrow(reason);
});

test('all together they take odd calls, and only ever add to the history', async () => {
  const all = edited(SEED, registration(NAMES.map((name) => ({ import: `ahe:${name}` }))));
  const { ending, requests } = await trial(all, [
    call('run_shell_command', { command: ['ls'] }),
    call('edit', { path: null, file_path: 3 }),
    call('unknown'),
    shell(`echo '" <<EOF \0 \ud83d`),
    shell(`cat >big <<'EOF'\n${'if (a > b) { test("x", y | z); }\n'.repeat(8000)}EOF\ncat big`),
    shell(`: '${'a < b; "sed" '.repeat(20_000)}' "${'x'.repeat(200_000)}"`),
    shell('rm -rf "$PWD"'),
  ]);
  expect(ending).toEqual({ kind: 'finished' });
  for (const { messages } of requests) expect(requests.at(-1).messages.slice(0, messages.length)).toEqual(messages);
});

describe('pre-completion-checklist', () => {
  test('asks once, quoting the task, unless the steps are nearly used', async () => {
    const workspace = withStock('pre-completion-checklist', { checklist: ['Count the rows.'] });
    const [message, ...others] = said(await trial(workspace, [say('Done?'), shell('ls')]));
    expect(message).toContain(`- Count the rows.\n\nThe task as written:\n${INSTRUCTION}`);
    expect(others).toEqual([]);
    expect(said(await trial(workspace, [], { limits: { steps: 3 } }))).toEqual([]);
  });
});

describe('long-tool-output', () => {
  test('keeps both ends and the failure, and saves the whole', async () => {
    const script = [shell('seq 9000; false'), shell('seq 9')];
    const { results, failures, sandbox } = await trial(withStock('long-tool-output'), script);
    expect(results[0]).toMatch(/^1\n2\n.*\n(\d+)\n\[\d+ characters left out after line \1\..*9000\n\[exit code 1\]$/s);
    expect(results[0].length).toBeLessThanOrEqual(10_000);
    expect(failures).toEqual([true, false]);
    const [, file] = /is in (\S+):/.exec(results[0]);
    expect(await output(sandbox, `cat ${file}`)).toBe(`${await output(sandbox, 'seq 9000')}[exit code 1]`);
  });

  test('splits no character, and leaves the tools it is told to', async () => {
    const workspace = withStock('long-tool-output', { max_output_chars: 502, skip_tools: ['read'] });
    const script = [shell(`echo ${'🙂'.repeat(900)} | tee a`), call('read', { path: 'a' })];
    const { results } = await trial(workspace, script);
    expect(results[0]).toContain('left out');
    expect(results[0].isWellFormed()).toBe(true);
    expect(results[1]).toBe(`1\t${'🙂'.repeat(900)}`);
  });
});

describe('local-context', () => {
  test('tells of the tree from the top down, of programs, and of tests', async () => {
    const sandbox = await startSandbox();
    await output(
      sandbox,
      `mkdir -p a .git node_modules/x; touch a/{1..9} z .git/HEAD; echo 'test:' >Makefile
       echo '{"scripts":{"test":"x"}}' >package.json`,
    );
    const params = { max_entries: 6, programs: ['bash', '$(touch owned)', '-p'] };
    const { requests } = await trial(withStock('local-context', params), [], { sandbox });
    expect(requests[0].messages[1].content.split('\n').slice(1).join('|')).toBe(
      'Makefile|a/|a/1|node_modules/|package.json|z|[and more]||Installed: bash||Not installed: $(touch owned), -p||Likely test commands: npm test; make test',
    );
    expect(await output(sandbox, 'ls')).not.toContain('owned');
  });
});

describe('loop-detection', () => {
  const warnings = async (script) => said(await trial(withStock('loop-detection'), script));

  test('counts the edits of a file across tools and the shell', async () => {
    const edits = [
      call('write', { path: 'a', content: '1' }),
      call('edit', { path: './a', old_string: '1', new_string: '2' }),
      shell("sed -i.bak 's/2/3; > b/' a"),
      shell('cat >"a" <<EOF\nx > b\nEOF'),
    ];
    const others = [call('read', { path: 'a' }), shell('cat a 2>/dev/null >b'), shell('echo "> a"')];
    expect(await warnings([...edits, ...others])).toEqual([]);
    expect(await warnings([...edits, shell('echo | tee -a a'), shell('echo >>a')])).toEqual([
      containing('edited a 5 times'),
    ]);
  });

  test('notices a repeated failure, unless an edit came between', async () => {
    const fail = shell('cat gone');
    expect(await warnings([fail, fail, shell('ls'), fail, fail])).toEqual([containing('failed 3 times: cat gone')]);
    expect(await warnings([fail, fail, shell('echo >a'), fail, fail])).toEqual([]);
    expect(await warnings(Array(3).fill(call('read', { path: 'gone' })))).toEqual([containing('read {"path":"gone"}')]);
  });
});

describe('reasoning-sandwich', () => {
  async function efforts(script, params = {}, options = {}, reasoningEffort = 'high') {
    const model = modelWith({ reasoningEffort }, script);
    await trial(withStock('reasoning-sandwich', params), [], { model, ...options });
    return model.requests.map(({ effort }) => loweredEffort(effort, reasoningEffort) ?? reasoningEffort).join(' ');
  }

  test('plans until the first edit, and verifies once a check has passed', async () => {
    const script = [shell('cmp /dev/null /dev/null'), shell('echo >a'), shell('cmp a b'), shell('cmp a a'), shell(':')];
    expect(await efforts(script)).toBe('high high medium medium high high');
  });

  test('goes by steps too, and never passes the ceiling', async () => {
    const params = { plan_steps: 1, verify_steps: 2, build_effort: 'low' };
    expect(await efforts(idle(4), params, { limits: { steps: 5 } })).toBe('high low low high high');
    expect(await efforts(idle(4), {}, {}, 'low')).toBe('low low low low low');
  });

  test('verifies when the agent is sent back from finishing', async () => {
    const entries = [{ import: 'ahe:reasoning-sandwich' }, { import: 'ahe:pre-completion-checklist' }];
    const model = modelWith({ reasoningEffort: 'high' }, idle(3));
    await trial(edited(SEED, registration(entries)), [], { model });
    expect(model.requests.slice(3).map(({ effort }) => loweredEffort(effort, 'high') ?? 'high')).toEqual([
      'medium',
      'high',
    ]);
  });
});

describe('execution-risk-hints', () => {
  test('needs both patterns of a rule, and gives each hint once', async () => {
    const extra_rules = [{ command: '^echo', output: '^DROP', hint: 'Careful.' }];
    const commands = ['printf DROP', 'echo keep', 'echo DROP', 'echo DROP', 'echo collected 0 items'];
    const { results } = await trial(
      withStock('execution-risk-hints', { extra_rules }),
      commands.map((command) => shell(command)),
    );
    expect(results.map((text) => /\[Hint: (\w+)/.exec(text)?.[1])).toEqual([
      undefined,
      undefined,
      'Careful',
      undefined,
      'No',
    ]);
  });
});

describe('round-reminder', () => {
  test('speaks at a few marks of the scarcest budget', async () => {
    const remind = async (limits, steps) =>
      said(await trial(withStock('round-reminder'), idle(steps), { limits: { seconds: 9000, ...limits } }));
    const bySteps = await remind({ steps: 40 }, 39);
    expect(bySteps.map((text) => Number(/\d+/.exec(text)))).toEqual([40, 20, 10, 4, 2]);
    expect(bySteps[0]).toMatch(/^\[Steps left: 40, seconds: \d+\.\]$/);
    expect(bySteps[4]).toContain('finish');
    expect(await remind({ tokens: 1100 }, 5)).toEqual([containing('tokens: 1100'), containing('tokens: 550')]);
  });
});

describe('llm-failover', () => {
  const down = failure('unavailable', 503);

  async function asked(params, scripts) {
    const order = [];
    const [main, ...fallbacks] = Object.entries(scripts).map(([name, script]) => {
      const model = modelWith({ name }, script);
      return { ...model, complete: (...args) => order.push(name) && model.complete(...args) };
    });
    const error = await trial(withStock('llm-failover', params), [], { model: { ...main, fallbacks } }).then(
      ({ ending }) => ending.kind,
      ({ status }) => status,
    );
    return `${order.join('')} ${error}`;
  }

  test('tries the fallbacks in order, and the main model again at the next step', async () => {
    expect(await asked({}, { M: [down], a: [failure('rejected', 400)], b: idle(1) })).toBe('MabM finished');
  });

  test('opens the breaker after three failures, and closes it when a probe succeeds', async () => {
    expect(await asked({}, { M: Array(3).fill(down), a: idle(4) })).toBe('MaMaMaaa finished');
    const slow = [...idle(2), shell('sleep 0.3')];
    expect(await asked({ probe_after_sec: 0.2 }, { M: [down, down, down, shell(':')], a: slow })).toBe(
      'MaMaMaMM finished',
    );
  });

  test("gives the main model's failure when none answers", async () => {
    expect(await asked({}, { M: [down], a: [failure('unavailable', 500)] })).toBe('Ma 503');
    expect(await asked({}, { M: [down] })).toBe('M 503');
    expect(await asked({ failure_threshold: 1 }, { M: [down], a: [shell(':'), down] })).toBe('MaaM finished');
  });

  test('acts only on what is listed', async () => {
    expect(await asked({}, { M: [failure('rejected', 422)], a: [] })).toBe('M 422');
    expect(await asked({ status_codes: [422] }, { M: [failure('rejected', 422)], a: [] })).toBe('Ma finished');
    expect(await asked({ status_codes: [], error_types: [] }, { M: [down], a: [] })).toBe('M 503');
    expect(await asked({ status_codes: [400] }, { M: [failure('context_length', 400)], a: [] })).toBe(
      'M context_length',
    );
  });
});
