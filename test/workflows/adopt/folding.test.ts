import { cpSync, rmSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { foldManifests } from '../../../src/workflows/manifest/fold.js';
import { listVerdicts } from '../../../src/workflows/manifest/show.js';
import { Project } from '../../cli/project.js';
import { addRule, loopScript } from '../../cli/scripts.js';
import { change, commit, contents, manifest, repository } from '../../manifests/fixtures.js';
import { IS_THOROUGH } from '../../support/faults.js';

const FACTS = ['a', 'b', 'c', 'd', 'e'];
const FOLDER = 'workspace/manifests';

test.runIf(IS_THOROUGH).each([[[]], [['--branch', 'ahe']]])(
  'a long run with %j leaves few files, is adopted once, and is extended',
  async (flags) => {
    const project = await Project.create(FACTS.map((fact) => `needs-${fact}`));
    project.script = loopScript(FACTS.map((fact) => [addRule(`Know ${fact}.`, `needs-${fact}`)]));
    const git = (...args: string[]) => project.git('workspace', ...args);
    git('init', '-b', 'main');
    git('add', '.');
    git('commit', '-m', 'Seed');
    const seed = git('rev-parse', 'HEAD');
    const evolve = async (rounds: number) => {
      const { adoption } = await project.result('evolve', '--run', 'r', '--iterations', `${rounds}`, ...flags);
      if (flags.length > 0) git('merge', 'ahe');
      return adoption;
    };

    const { manifests } = await evolve(4);

    const names = project.files(FOLDER).filter((name) => name !== '.gitattributes');
    expect(names).toEqual([manifests[3].replace('manifests/', ''), expect.stringMatching(/^folded.*\.ndjson$/)]);
    expect(await project.result('adopt', 'r')).toMatchObject({ status: 'nothing_new' });
    expect(await project.result('validate', '--base', seed, '--strict')).toMatchObject({ ok: true });
    const [first] = (await project.result('manifest', 'show', manifests[0])).changes;
    expect(git('log', '-1', '--format=%s', first.commit)).toBe('ch_001: Know a.');

    expect(await evolve(5)).toMatchObject({ status: 'adopted', changes: ['ch_005'] });
    expect((await project.ahe('manifest', 'show')).stdout).toMatch(/_001\.json \(folded\)\n {2}ch_001 {2}keep +Know a/);
    await project.result('manifest', 'fold');
    expect(project.files(FOLDER)).toEqual(['.gitattributes', 'folded.ndjson']);
    expect((await project.result('manifest', 'unfold')).manifests).toHaveLength(5);
  },
);

test.runIf(IS_THOROUGH)(
  'a fold that is killed at any write hides no manifest, and the same command finishes it',
  async () => {
    const project = await repository();
    const verification = { status: 'verified' };
    for (const fact of FACTS)
      project.write({ [`${FOLDER}/${fact}.json`]: manifest([change(fact, ['good'])], { verification }) });
    commit(project);
    const [workspace, parts] = [project.path('workspace'), ['.git', 'workspace']];
    for (const part of parts) cpSync(project.path(part), project.path(`tmp/start/${part}`), { recursive: true });
    const killAt = (target?: object) => {
      for (const part of parts) {
        rmSync(project.path(part), { recursive: true });
        cpSync(project.path(`tmp/start/${part}`), project.path(part), { recursive: true });
      }
      project.env.NODE_OPTIONS = `--require ${JSON.stringify(path.join(import.meta.dirname, '../../faults/kill/switch.cjs'))}`;
      project.env.KILL_SWITCH = JSON.stringify({ log: project.path('tmp/points.log'), target });
      return project.ahe('manifest', 'fold');
    };
    const state = () => [contents(project, FOLDER), project.git('.', 'status', '--porcelain', 'workspace')];
    await killAt();
    const expected = state();
    const points = project.read('tmp/points.log').trim().split('\n');
    expect(points.length).toBeGreaterThan(FACTS.length);

    for (const point of points) {
      expect((await killAt(JSON.parse(point))).code, point).toBe(null);
      expect(await listVerdicts(workspace), point).toHaveLength(FACTS.length);
      await foldManifests({ workspace });
      expect(state(), point).toEqual(expected);
    }
  },
);
