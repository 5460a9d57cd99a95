import { expect, test } from 'vitest';
import { Project } from '../cli/project.js';

const CACHE = '.cache/ahe/module-checks';

async function checkedOnce() {
  const project = await Project.create([]);
  const tool = 'workspace/tools/shell.ts';
  project.write({ [tool]: `import '../lib/helper.js';\n${project.read(tool)}`, 'workspace/lib/helper.js': '' });
  const rules = async () =>
    JSON.parse((await project.ahe('validate', '--json')).stdout).findings.map(({ rule }) => rule);
  return { project, rules, before: await rules() };
}

test('code that has loaded is not loaded again, whatever prose has changed', async () => {
  const { project } = await checkedOnce();
  project.write({ 'workspace/systemprompt.md': 'Be brief.\n' });
  project.env.NODE_DEBUG = 'module';
  const startsEsbuild = async () => (await project.ahe('validate')).stderr.includes('node_modules/esbuild/');

  expect(await startsEsbuild()).toBe(false);
  project.env.XDG_CACHE_HOME = project.path('another-cache');
  expect(await startsEsbuild()).toBe(true);
});

test.each(['tools/shell.ts', 'lib/helper.js'])('a fault in %s is found after an earlier success', async (file) => {
  const { project, rules, before } = await checkedOnce();
  project.write({ [`workspace/${file}`]: `${project.read(`workspace/${file}`)}\nthrow new Error('broken');` });

  expect(before).toEqual([]);
  expect(await rules()).toEqual(['module-does-not-load']);
  expect(await rules()).toEqual(['module-does-not-load']);
});

test('a cache that is damaged, or cannot be written, changes no result', async () => {
  const { project, rules } = await checkedOnce();
  for (const file of project.files(CACHE)) project.write({ [`${CACHE}/${file}`]: '{"sour' });
  expect(await rules()).toEqual([]);

  project.env.XDG_CACHE_HOME = project.path('ahe.yaml');
  expect(await rules()).toEqual([]);
});
