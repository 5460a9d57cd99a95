import { expect, test } from 'vitest';
import { IS_THOROUGH } from '../support/faults.js';
import { Project } from './project.js';
import { addRule, loopScript } from './scripts.js';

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
