import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { assetPath, readAsset } from '../../src/support/assets.js';
import { Project } from '../cli/project.js';
import { addRule, loopScript } from '../cli/scripts.js';
import { append, RULES, repository, results } from '../manifests/fixtures.js';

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

test('a TypeScript program can import the library by name, and is held to its types', async () => {
  const project = await Project.create([]);
  mkdirSync(project.path('node_modules'));
  symlinkSync(assetPath('.'), project.path('node_modules/ahe'));
  project.write({
    'use.mts': `
      import { audit, InputError, type RunSummary, verifyManifests } from 'ahe';
      const score: number = (await audit({ dir: '.' })).score;
      // @ts-expect-error: a workspace is required.
      const misuse = () => verifyManifests({});
      const rounds = (summary: RunSummary): number => summary.rounds;
      const failure = await verifyManifests({ workspace: '.', results: 'absent.json' }).catch((error) => error);
      console.log(score > 0, failure instanceof InputError);`,
  });
  const options = { cwd: project.dir, env: project.env, encoding: 'utf8' } as const;
  const flags = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2022'];

  expect(
    spawnSync(process.execPath, [assetPath('node_modules/typescript/bin/tsc'), ...flags, 'use.mts'], options).stdout,
  ).toBe('');
  expect(execFileSync(process.execPath, ['use.mjs'], options)).toBe('true true\n');
  rmSync(project.path('node_modules/ahe'));
});

test('the library evolves, reports events and verifies the run', async () => {
  const { evolve, verifyRun } = await import('../../src/library/index.js');
  const project = await Project.create(['needs-a']);
  project.script = loopScript([[addRule('Know a.', 'needs-a')]]);
  const events: string[] = [];
  const model = { name: 'scripted', base_url: project.env.OPENAI_BASE_URL, api_key: project.env.OPENAI_API_KEY };

  const summary = await evolve({
    dir: project.dir,
    config: { model, runs: 'elsewhere' },
    run: 'r',
    onEvent: ({ type }) => events.push(type),
  });

  expect(summary).toMatchObject({ dir: project.path('elsewhere/r'), changes: [{ verdict: 'keep' }] });
  expect(events).toContain('change_judged');
  expect((await verifyRun(summary.dir)).agrees).toBe(true);
});
