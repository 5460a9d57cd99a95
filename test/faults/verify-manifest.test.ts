import { cpSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import type { Point } from '../../src/report/client/charts.js';
import { verifyManifests } from '../../src/workflows/verify-manifest/verify.js';
import { append, change, commit, contents, MANIFEST, manifest, RULES, repository } from '../manifests/fixtures.js';
import { IS_THOROUGH } from '../support/faults.js';

/** A refuted change that edits, adds and deletes a file, with all of it staged, and the means to kill its revert. */
async function refutedProject() {
  const project = await repository();
  project.write({ 'workspace/tools/old.sh': 'echo old\n' });
  project.git('.', 'add', '--chmod=+x', 'workspace/tools/old.sh');
  project.git('.', 'checkout', 'workspace/tools/old.sh');
  commit(project);
  append(project, RULES, 'Bad rule.');
  rmSync(project.path('workspace/tools/old.sh'));
  const files = ['systemprompt.md', 'tools/old.sh', 'memory/bad.md'];
  project.write({ 'workspace/memory/bad.md': 'Bad.\n', [MANIFEST]: manifest([change('c', ['bad'], { files })]) });
  project.git('.', 'add', ...files.map((file) => `workspace/${file}`));
  const parts = ['.git', 'workspace'];
  for (const part of parts) cpSync(project.path(part), project.path(`tmp/start/${part}`), { recursive: true });

  const killAt = async (target?: Point) => {
    for (const part of parts) {
      rmSync(project.path(part), { recursive: true });
      cpSync(project.path(`tmp/start/${part}`), project.path(part), { recursive: true });
    }
    project.env.NODE_OPTIONS = `--require ${JSON.stringify(path.join(import.meta.dirname, 'kill/switch.cjs'))}`;
    project.env.KILL_SWITCH = JSON.stringify({ log: project.path('tmp/points.log'), target });
    const { code } = await project.ahe('verify-manifest', MANIFEST, '-r', 'r.json', '--apply');
    expect(code).toBe(target ? null : 1);
  };
  const [workspace, results] = [project.path('workspace'), project.path('r.json')];
  const finish = () => verifyManifests({ workspace, results, manifests: [project.path(MANIFEST)], apply: true });
  await killAt();
  const points: Point[] = project
    .read('tmp/points.log')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  return { project, points, killAt, finish };
}

test('a revert that is killed at any write leaves no stray file, and the same command finishes it', async () => {
  const { project, points, killAt, finish } = await refutedProject();
  const state = () => ({
    files: JSON.stringify(contents(project)).replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, 'TIME'),
    mode: statSync(project.path('workspace/tools/old.sh')).mode & 0o100,
    status: project.git('.', 'status', '--porcelain', 'workspace'),
    leftovers: project.files('.git').filter((file) => /ahe|\.lock$/.test(file)),
  });
  const expected = state();
  const { discarded_patch } = project.json(MANIFEST).changes[0];
  expect(project.read(`workspace/${discarded_patch}`)).toContain('+Bad rule.');
  expect(expected).toMatchObject({ mode: 0o100, status: '?? workspace/manifests/', leftovers: [] });
  const known = [...project.files('workspace'), ...project.files('tmp/start/workspace')];
  expect(points.length).toBeGreaterThan(8);
  const chosen = points.filter((_, index) => IS_THOROUGH || (points.length - 1 - index) % 3 === 0);

  for (const point of chosen) {
    await killAt(point);
    expect(known, JSON.stringify(point)).toEqual(expect.arrayContaining(project.files('workspace')));
    expect((await finish()).manifests[0].changes).toMatchObject([{ reverted: true, discarded_patch }]);
    expect(state(), JSON.stringify(point)).toEqual(expected);
  }

  await killAt(points.find(({ verb, place }) => verb === 'rename' && place === RULES));
  append(project, RULES, 'Written since.');
  await finish();
  expect(project.read(RULES)).toBe(`${project.git('.', 'show', `HEAD:${RULES}`)}\nWritten since.\n`);
});
