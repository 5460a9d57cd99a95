import { execFile, execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { assetPath, readAsset } from '../../../src/support/assets.js';
import { Project } from '../../cli/project.js';
import { addRule, loopScript } from '../../cli/scripts.js';
import { append, RULES, repository, results } from '../../manifests/fixtures.js';

test("the skill's commands work as written, in order", async () => {
  const project = await repository();
  const seed = project.read(RULES);
  append(project, RULES, 'Run check.sh before you finish.');
  const outcome = results(['slow-build'], ['fix-login']);
  project.write({ 'before.json': outcome, 'after.json': outcome });
  const blocks = [...readAsset('skills/agentic-harness-engineering/SKILL.md').matchAll(/```bash\n([^`]+)```/g)];
  const prelude = `set -e; ahe() { node ${JSON.stringify(assetPath('dist/cli/main.js'))} "$@"; }\n`;

  const codes = blocks.map(
    ([, script]) => spawnSync('bash', ['-c', prelude + script], { cwd: project.dir, env: project.env }).status,
  );

  expect(codes).toEqual([0, 0, 1, 1, 0]);
  expect(project.read(RULES)).toBe(seed);
});

test('a TypeScript program can import the library by name, is held to its types, and runs as the docs show', async () => {
  const project = await Project.create(['needs-a']);
  project.script = loopScript([[addRule('Know a.', 'needs-a'), addRule('Be calm.', 'needs-a')]]);
  const examples = [...readAsset('docs/reference/library.md').matchAll(/```ts\n(.+?)```/gs)].map(
    ([, source]) => source,
  );
  const [overview, policy, wrapper] = examples;
  mkdirSync(project.path('node_modules'));
  symlinkSync(assetPath('.'), project.path('node_modules/ahe'));
  project.write({
    ...{ 'overview.mts': overview, 'policy.mts': policy, 'wrapper.mts': wrapper },
    'use.mts': `
      import { audit, compare, eval as evaluate, InputError, type RunSummary, verifyManifests } from 'ahe';
      const score: number = (await audit({ dir: '.' })).score;
      // @ts-expect-error: a workspace is required.
      const misuse = () => verifyManifests({});
      // @ts-expect-error: a plan has no run.
      const planned = async () => (await compare({ a: 'main', b: '.', plan: true })).run;
      const passed = async (): Promise<string[]> => (await evaluate()).passed;
      const rounds = (summary: RunSummary): number => summary.rounds;
      const failure = await verifyManifests({ workspace: '.', results: 'absent.json' }).catch((error) => error);
      console.log(score > 0, failure instanceof InputError);`,
  });
  const options = { cwd: project.dir, env: project.env, encoding: 'utf8' } as const;
  const files = ['use.mts', 'overview.mts', 'policy.mts', 'wrapper.mts'];
  const flags = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2022'];

  expect(
    spawnSync(process.execPath, [assetPath('node_modules/typescript/bin/tsc'), ...flags, ...files], options).stdout,
  ).toBe('');
  expect(execFileSync(process.execPath, ['use.mjs'], options)).toBe('true true\n');
  // Not in step, as this process serves the model.
  expect(await promisify(execFile)(process.execPath, ['policy.mjs'], options)).toEqual({
    stdout: 'true keep,revert\n',
    stderr: '',
  });
  rmSync(project.path('node_modules/ahe'));
});
