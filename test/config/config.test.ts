import { homedir } from 'node:os';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { InputError } from '../../src/support/errors.js';
import { folderWith } from '../sandbox/fixtures.js';
import { configOf, SAVINGS } from './fixtures.js';

describe('precedence', () => {
  it.each([{}, { 'ahe.yaml': '' }, { 'ahe.yaml': '# k: 9\nk:\nmodel:\n' }])(
    'gives the defaults for %j',
    async (files) => {
      const cwd = folderWith(files);
      expect(await configOf({}, { cwd })).toMatchObject({
        workspace: `${cwd}/workspace`,
        dataset: `${cwd}/datasets/starter`,
        runs: `${cwd}/runs`,
        agent: { name: 'ahe' },
        sandbox: 'auto',
        k: 2,
        concurrency: 4,
        iterations: 10,
        secrets: [],
      });
    },
  );

  it('runs from flags to ahe.yaml, its base, the environment and .env', async () => {
    const nameFrom = async (layers: number) => {
      const name = (layer: number, text: string) => (layer < layers ? text : '');
      const files = {
        '.env': name(0, 'LLM_MODEL=dotenv'),
        'base.yaml': name(2, 'model: base'),
        'ahe.yaml': `extends: base.yaml\n${name(3, 'model: file')}`,
      };
      const env = layers > 1 ? { LLM_MODEL: 'env' } : {};
      return (await configOf(files, { env, flags: { model: { name: name(4, 'flag') || undefined } } })).model.name;
    };
    expect(await Promise.all([1, 2, 3, 4, 5].map(nameFrom))).toEqual(['dotenv', 'env', 'base', 'file', 'flag']);
  });

  it('merges maps key by key, replaces lists, and lets a zero win', async () => {
    const config = await configOf(
      { 'ahe.yaml': 'model: { name: a, retries: 1 }\ntasks: [a, b]\niterations: 5\nk: 3' },
      {
        env: { OPENAI_BASE_URL: 'http://env' },
        flags: { model: { name: 'b' }, tasks: ['c'], iterations: 0, k: undefined },
      },
    );
    expect(config.model).toEqual({ name: 'b', retries: 1, base_url: 'http://env' });
    expect(config).toMatchObject({ tasks: ['c'], iterations: 0, k: 3 });
  });

  it('puts LLM_ variables before OPENAI_ ones, unless they are empty', async () => {
    const env = { LLM_API_KEY: 'llm', OPENAI_API_KEY: 'openai', LLM_BASE_URL: '', OPENAI_BASE_URL: 'http://openai' };
    expect((await configOf({}, { env })).model).toEqual({ api_key: 'llm', base_url: 'http://openai' });
  });
});

describe('paths', () => {
  it('start from the file that gives them, and defaults from the file that was named', async () => {
    const cwd = folderWith({
      'team/base.yaml': 'dataset: tasks\nk: 5',
      'team/middle.yaml': 'extends: base.yaml\nruns: ~/runs',
      'mine/other.yaml': 'extends: ../team/middle.yaml',
    });
    expect(await configOf({}, { cwd, file: 'mine/other.yaml' })).toMatchObject({
      dataset: `${cwd}/team/tasks`,
      runs: path.join(homedir(), 'runs'),
      workspace: `${cwd}/mine/workspace`,
      k: 5,
    });
  });
});

describe('values', () => {
  it('take variables and fallbacks, and become numbers where the key wants one', async () => {
    const yaml = 'k: ${K}\nsandbox: ${EMPTY:-process}\nmodel:\n  base_url: http://${HOST}:${PORT:-80}/$v1\n';
    expect(await configOf({ 'ahe.yaml': yaml, '.env': 'HOST=box' }, { env: { K: '7', EMPTY: '' } })).toMatchObject({
      k: 7,
      sandbox: 'process',
      model: { base_url: 'http://box:80/$v1' },
    });
  });

  it('take a variable as plain text', async () => {
    const KEY = "a: b # '${OTHER}' $&\nk: 9";
    const config = await configOf({ 'ahe.yaml': 'model:\n  api_key: ${KEY}' }, { env: { KEY } });
    expect([config.model.api_key, config.k]).toEqual([KEY, 2]);
  });

  it('stay as written where a name looks like a number', async () => {
    const config = await configOf({ 'ahe.yaml': 'exclude_tasks: [17, 007, 1.10]\nmodel: { api_key: 12e345 }' });
    expect([config.exclude_tasks, config.model.api_key]).toEqual([['17', '007', '1.10'], '12e345']);
  });

  it('can be shared through YAML anchors', async () => {
    const yaml = 'model: &main { name: a, retries: 1 }\nevolver:\n  model: { <<: *main, name: b }';
    expect((await configOf({ 'ahe.yaml': yaml })).evolver.model).toEqual({ name: 'b', retries: 1 });
  });
});

describe('.env', () => {
  it('is read beside the config file, and below that in the current folder', async () => {
    const files = { '.env': 'A=here\nB=here', 'sub/.env': 'B=beside', 'sub/ahe.yaml': '' };
    expect((await configOf(files, { file: 'sub/ahe.yaml' })).variables).toEqual({ A: 'here', B: 'beside' });
  });

  it('may be written for a shell', async () => {
    const dotEnv = 'set -a\nexport A=1\nEMPTY=\nB = "two\nC=lines"\nD=\'#3\'\nA=again\n#E=5';
    expect((await configOf({ '.env': dotEnv })).variables).toEqual({
      A: 'again',
      EMPTY: '',
      B: 'two\nC=lines',
      D: '#3',
    });
  });

  it('may be a folder', async () => {
    expect((await configOf({ '.env/bin/python': '' })).variables).toEqual({});
  });
});

describe('secrets', () => {
  it('include keys that are not in use, and no placeholder', async () => {
    const files = {
      '.env': 'OPENAI_API_KEY=key-in-dotenv',
      'ahe.yaml': 'model: { api_key: key-in-file }\nevolver: { model: { api_key: key-of-evolver } }',
    };
    const { secrets } = await configOf(files, { env: { OPENAI_API_KEY: 'key-in-env\n', LLM_API_KEY: 'none' } });
    expect(secrets.toSorted()).toEqual(['key-in-dotenv', 'key-in-env', 'key-in-file', 'key-of-evolver']);
  });
});

it.each(SAVINGS)('files saved with %s read the same', async (_, save) => {
  const config = await configOf({
    'ahe.yaml': save('k: 3\nmodel:\n  name: café\ntasks:\n  - one\n'),
    '.env': save('LLM_BASE_URL=http://box/v1\nLLM_API_KEY="quoted"\n'),
  });
  expect(config).toMatchObject({ k: 3, tasks: ['one'] });
  expect(config.model).toEqual({ name: 'café', base_url: 'http://box/v1', api_key: 'quoted' });
});

describe('errors', () => {
  async function refusal(...args: Parameters<typeof configOf>): Promise<string> {
    const error = await configOf(...args).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    return error.message;
  }

  it.each([
    ['iteration: 3', 'ahe.yaml: unknown key iteration. Did you mean iterations?'],
    ['iteration:', 'ahe.yaml: unknown key iteration.'],
    ['model: { baseUrl: x }', 'ahe.yaml: unknown key model.baseUrl. Did you mean base_url?'],
    ['limits: { zzzzzzzz: 1 }', 'Known keys: steps, seconds, task_seconds, tokens.'],
    ['k: two', 'ahe.yaml: k must be integer, not string'],
    ['k: 1.5', 'ahe.yaml: k must be integer, not 1.5'],
    ['k: 0', 'ahe.yaml: k must be >= 1'],
    ['target_pass_rate: 90', 'ahe.yaml: target_pass_rate must be <= 1'],
    ['sandbox: podman', 'ahe.yaml: sandbox must be one of: auto, docker'],
    ['model: { price: { input: 1 } }', 'ahe.yaml: model.price.output is missing'],
    ['- k', 'ahe.yaml: the top level must be object, not a list'],
    ['k: 1\nk: 2', 'ahe.yaml:2:1: not valid YAML: Map keys must be unique'],
    ['model:\n\tname: a', 'ahe.yaml:2:1: not valid YAML: Tabs are not allowed as indentation'],
    ['model: ${NAME}', 'ahe.yaml uses ${NAME}, which is not set. Export it'],
    ['extends: gone.yaml', 'gone.yaml does not exist. Fix "extends" in'],
    ['extends: .', 'is a folder. Fix "extends" in'],
    ['extends: loop.yaml', 'ahe.yaml extends itself'],
    ['extends: bad.yaml', 'bad.yaml: unknown key kk'],
  ])('explain %j', async (yaml, message) => {
    const files = { 'ahe.yaml': yaml, 'loop.yaml': 'extends: ahe.yaml', 'bad.yaml': 'kk: 1' };
    expect(await refusal(files)).toContain(message);
  });

  it.each([
    ['gone.yaml', 'gone.yaml does not exist. Check the path given to --config.'],
    ['sub', 'sub is a folder. Check the path given to --config.'],
  ])('explain --config %s', async (file, message) => {
    expect(await refusal({ 'sub/ahe.yaml': '' }, { file })).toContain(message);
  });

  it('include an ahe.yml that would be passed over', async () => {
    expect(await refusal({ 'ahe.yml': 'k: 3' })).toMatch(/ahe\.yml is not read\. Rename it to ahe\.yaml/);
    expect((await configOf({ 'ahe.yml': 'k: 3' }, { file: 'ahe.yml' })).k).toBe(3);
  });

  it('never quote a line, which may hold a key', async () => {
    expect(await refusal({ 'ahe.yaml': 'model:\n  api_key: "sk-secret\n' })).not.toContain('sk-secret');
  });
});
