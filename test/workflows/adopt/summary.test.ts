import { expect, test } from 'vitest';
import { callTool, textsOf } from '../../../src/demo/scripted-model.js';
import { KEY, Project, taskFiles } from '../../cli/project.js';
import { addRule, loopScript, type Move, record, roleOf } from '../../cli/scripts.js';

const MARKUP = '@octocat fixes #1 ![x](https://example.com/x.png) <img src=x> `` ` |';
const TOKEN = `ghp_${'a1B2'.repeat(9)}`;

/** What GitHub would render as Markdown: the text outside fenced blocks and code spans. */
const outsideCode = (markdown: string) =>
  markdown.replace(/^(`{3,})text\n[\s\S]*?\n\1`*$/gm, '').replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, '');

test('the summary gives the held-out result, the cost and quoted evidence, all as inert text', async () => {
  const project = await Project.create(['needs-a-1', 'needs-a-2'], { iterations: 1, holdout: 0.5 });
  const noisy = `#!/bin/bash\necho 'expected right, ${MARKUP.replaceAll('`', '')}'\n`;
  for (const name of ['needs-a-1', 'needs-a-2']) {
    const file = `tasks/${name}/tests/test.sh`;
    project.write({ [file]: taskFiles(name)[file].replace('#!/bin/bash\n', noisy) });
  }
  const move: Move = (link) => [
    addRule('Know a.')(link)[0],
    record(link, 'system_rules', `Tell ${MARKUP}`, Object.keys(project.json('runs/r/run.json').inputs.tasks), {
      root_cause: `\`\`\`\n\n# ${MARKUP}\n${project.path('workspace/systemprompt.md')} ${KEY}`,
    }),
  ];
  const loop = loopScript([[move]]);
  project.script = (request) => {
    const isBlind = roleOf(request) === 'agent' && !textsOf(request, 'system').join().includes('Know a.');
    if (!isBlind || textsOf(request, 'tool').length > 0) return loop(request);
    const command = `pwd; echo ${TOKEN}; printf '%s\\n' '\`\`\`' '${MARKUP}'; seq 100; echo wrong > answer.txt`;
    return callTool('run_shell_command', { command });
  };

  const result = await project.result('evolve', '--run', 'r');

  const summary = project.read('runs/r/summary.md');
  expect(result.summary_file).toBe(project.path('runs/r/summary.md'));
  expect(summary).toMatch(/On 1 held-out task, the kept changes show no detectable gain.*Too few tasks were held out/s);
  expect(summary).toMatch(/\| Before \| 0\.0% \| 0 of 1 .*\n\| After \| 100\.0% \| 1 of 1 /);
  expect(summary).toContain(`The run took ${result.trials} trials`);
  expect(summary).toMatch(
    /ch_001, kept.*See \[evidence 1\].*from step 3 of a failed trial.*echo wrong.*expected right/s,
  );
  expect(summary).toMatch(/\n\[… \d+ lines left out …\]\n[\d\n]+\n100\n/);
  expect(summary).toContain('<workspace>/systemprompt.md');
  expect(summary).toContain(`\n${MARKUP}\n`);
  expect(outsideCode(summary)).not.toMatch(/octocat|#1|example\.com|<|`/);
  for (const hidden of ['trace://', project.dir, 'ahe-process', KEY, TOKEN]) expect(summary).not.toContain(hidden);
  expect(result.baseline).toMatchObject({ never: 1, deciding_tasks: 1, is_too_small: true, is_too_easy: false });
});

test("a long run's summary fits a pull request, with its kept change whole", async () => {
  const project = await Project.create(['needs-a', 'needs-b'], { iterations: 1 });
  project.script = loopScript([[addRule('Be nice.', 'needs-b'), addRule('Know a.', 'needs-a')]]);
  const { stderr } = await project.ahe('evolve', '--run', 'r');
  expect(stderr).toMatch(/2 never passed.*Review.*needs-a, needs-b.*too small.*Round 1/s);
  const state = project.json('runs/r/run.json');
  const { changes } = state.rounds[0].manifest;
  const long = { ...changes[0], summary: '語'.repeat(200), root_cause: '語'.repeat(2000) };
  changes.unshift(...Array.from({ length: 60 }, (_, index) => ({ ...long, change_id: `ch_${100 + index}` })));
  project.write({ 'runs/r/run.json': JSON.stringify(state) });

  await project.result('report', 'r');

  const summary = project.read('runs/r/summary.md');
  expect(Buffer.byteLength(summary)).toBeLessThanOrEqual(60_000);
  expect(summary.match(/^### ch_/gm)).toHaveLength(62);
  expect(summary).toMatch(/No tasks were held out.*ch_002, kept.*echo wrong.*were not kept.*are shortened/s);
  expect(outsideCode(summary)).not.toMatch(/語|`/);
});

test('eval counts the tasks that always, sometimes and never pass', async () => {
  const project = await Project.create(['easy-1', 'needs-a', 'needs-b'], { k: 2, concurrency: 1 });
  const loop = loopScript([]);
  let hasPassed = false;
  project.script = (request) => {
    if (hasPassed || !textsOf(request, 'user').join().includes('needs-b')) return loop(request);
    hasPassed = true;
    return callTool('run_shell_command', { command: 'echo right > answer.txt' });
  };

  const { baseline } = await project.result('eval', '--run', 'r');

  expect(baseline).toMatchObject({ always: 1, sometimes: 1, never: 1, never_passed: ['needs-a'], is_too_small: true });
  expect((await project.ahe('eval', '--run', 'r')).stdout).toMatch(
    /1 always passed, 1 sometimes passed and 1 never passed\.\nReview .*: needs-a\.\nThe set is too small/,
  );
});
