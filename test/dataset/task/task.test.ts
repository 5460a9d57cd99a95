import { chmodSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { parseTaskToml } from '../../../src/dataset/task/toml.js';
import { InputError } from '../../../src/support/errors.js';
import { SAVINGS } from '../../config/fixtures.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { readTask, type TaskFiles, taskWith } from '../fixtures.js';
import { samplesFor } from '../samples.js';

const TOML = `version = "1.0"
unknown = "is ignored"
[task]
name = "org/café"
[agent]
timeout_sec = 1.5
user = 1000
[verifier]
timeout_sec = 1e12
user = "root"
[environment]
docker_image = "image:1"
workdir = "/srv"
cpus = 0.5
memory = "1.5g"
storage_mb = 100
allow_internet = false
build_timeout_sec = 30
`;

async function refusal(files: TaskFiles): Promise<string> {
  const error = await taskWith(files).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  return error.message;
}

describe('task.toml', () => {
  it('may be empty', async () => {
    expect(await taskWith()).toMatchObject({
      name: 'example',
      hasSolution: true,
      agent: { timeoutMs: undefined },
      verifier: { timeoutMs: 600_000 },
      environment: { network: 'public', buildTimeoutMs: 600_000, memoryMb: undefined, users: [] },
    });
  });

  it.each(SAVINGS)('is read in full when saved with %s', async (_, save) => {
    expect(await taskWith({ 'task.toml': save(TOML) })).toMatchObject({
      name: 'org/café',
      agent: { timeoutMs: 1500, user: '1000' },
      verifier: { timeoutMs: 7 * 24 * 3_600_000, user: 'root' },
      environment: {
        image: 'image:1',
        workdir: '/srv',
        cpus: 0.5,
        memoryMb: 1536,
        storageMb: 100,
        network: 'no-network',
        users: ['1000', 'root'],
        buildTimeoutMs: 30_000,
      },
    });
  });

  it.each([
    ['environment = { allow_internet = false, network_mode = "public" }', { network: 'public' }],
    ['environment = { memory = "2G", memory_mb = 2048, storage = "2048k" }', { memoryMb: 2048, storageMb: 2 }],
    [
      'environment = { gpus = 0, mcp_servers = [], os = "linux" }\nagent.network_mode = "public"',
      { network: 'public' },
    ],
  ])('accepts %j', async (toml, environment) => {
    expect(await taskWith({ 'task.toml': toml })).toMatchObject({ environment });
  });

  it('gives MCP servers, skills and GPUs', async () => {
    const toml = `
[environment]
skills_dir = "/skills"
gpus = 2
gpu_types = ["H100"]
mcp_servers = [
  { name = "a", url = "http://a" },
  { name = "b", transport = "http", url = "http://b" },
  { name = "c", transport = "stdio", command = "c", args = ["-v"] },
]`;
    expect(await taskWith({ 'task.toml': toml })).toMatchObject({
      skillsDir: '/skills',
      mcpServers: [{ transport: 'sse' }, { transport: 'streamable-http' }, { command: 'c', args: ['-v'] }],
      environment: { gpus: 2, gpuTypes: ['H100'] },
    });
  });

  it('gives a compose file its own variables, and those of the host that the file names', async () => {
    const files = {
      'task.toml': 'environment.env.OWN = "own"',
      'environment/docker-compose.yml': '# ${COMMENT}\nx: ${A:-${B}} $C $$ESCAPED ${UNSET}',
    };
    const host = { A: 'a', B: 'b', C: 'c', COMMENT: 'no', ESCAPED: 'no', OTHER: 'no' };
    const { compose } = (await taskWith(files, host)).environment;
    expect(compose.variables).toEqual({ A: 'a', B: 'b', C: 'c', OWN: 'own' });
  });

  it('takes a variable only where it is the whole value', async () => {
    const toml = '[verifier.env]\nA = "${SET}"\nB = "${UNSET:-b}"\nC = "${EMPTY:-c}"\nD = "x${SET}"\nE = 5';
    const { verifier } = await taskWith({ 'task.toml': toml }, { SET: 'a', EMPTY: '' });
    expect(verifier.env).toEqual({ A: 'a', B: 'b', C: '', D: 'x${SET}', E: '5' });
  });

  it.each([
    ['[agent]\ntimeout_sec = ', /task\.toml:2:\d+: .*Fix that line/],
    ['agent.timeout_sec = "60"', 'task.toml: agent.timeout_sec must be number, not string'],
    ['verifier.timeout_sec = 0', 'task.toml: verifier.timeout_sec must be > 0'],
    ['environment.network_mode = "none"', 'must be one of: public, no-network, allowlist'],
    ['environment.memory = "2GB"', 'environment.memory = "2GB" is not a number followed by G, M or K'],
    ['environment = { memory = "2G", memory_mb = 1 }', 'disagrees with memory_mb'],
    ['[[environment.mcp_servers]]\nname = "one"', 'the MCP server one has no url'],
    ['artifacts = ["/app/../etc"]', 'the artifact path "/app/../etc" holds ".."'],
    ['artifacts = [{ source = "/app", destination = "../x" }]', 'the artifact path "../x" holds ".."'],
    ['artifacts = ["//"]', 'an artifact cannot be all of "/"'],
    ['artifacts = [{ source = "/a", service = "db" }]', 'service = "db" names a sidecar, but the task has none'],
    ['verifier = { environment_mode = "shared", environment = {} }', 'contradicts [verifier.environment]'],
    ['environment.healthcheck.retries = 1', /healthcheck.*command/],
    ['[[steps]]\nname = "../x"', 'the step name "../x" is not a folder'],
    ['[[steps]]\nname = "one"', 'has no steps/one/instruction.md'],
    ['verifier.env.KEY = "${TOKEN}"', 'task.toml: KEY comes from ${TOKEN}, which is not set'],
  ])('explains what is wrong with %j', async (toml, message) => {
    expect(await refusal({ 'task.toml': toml })).toMatch(message);
  });
});

describe('a feature that no backend runs', () => {
  const step = '[[steps]]\nname = "one"\n';

  it.each([
    ['environment.tpu.type = "v5"', 'a TPU (environment.tpu)'],
    ['environment.os = "Windows"', 'Windows (environment.os)'],
    ['verifier.environment.os = "plan9"', 'the operating system "plan9" (verifier.environment.os)'],
    ['environment.network_mode = "allowlist"', 'a host allowlist (environment.network_mode)'],
    ['agent.network_mode = "allowlist"', 'a host allowlist (agent.network_mode)'],
    [`${step}verifier.network_mode = "allowlist"`, 'a host allowlist (steps.one.verifier.network_mode)'],
    [`${step}verifier.environment.tpu = {}`, 'a TPU (steps.one.verifier.environment.tpu)'],
  ])('is refused by name in %j', async (toml, feature) => {
    expect(await refusal({ 'task.toml': toml })).toContain(`needs ${feature}, which ahe does not support`);
  });

  it('is named with all the others, before any file that it makes needless', async () => {
    const files = { 'task.toml': 'environment = { os = "windows", tpu = {} }', 'tests/test.sh': undefined };
    expect(await refusal(files)).toContain('a TPU (environment.tpu), Windows (environment.os)');
  });
});

describe('a separate verifier', () => {
  const separate = 'verifier.environment_mode = "separate"\nenvironment = { docker_image = "agent", cpus = 2 }';

  it.each([
    ['verifier.environment.docker_image = "judge"', { 'tests/Dockerfile': '' }, ['judge', 'tests', undefined]],
    [separate, { 'tests/Dockerfile': '' }, [undefined, 'tests', 2]],
    [separate, {}, ['agent', 'environment', 2]],
  ])('of %j with %j has the image, context and CPUs %j', async (toml, files, expected) => {
    const { verifier } = await taskWith({ 'task.toml': toml, ...files });
    const { image, contextDir, cpus } = verifier.separate.environment;
    expect([image, path.basename(contextDir), cpus]).toEqual(expected);
  });

  it("keeps its user and its network out of the agent's sandbox", async () => {
    const toml = 'verifier = { user = "judge", network_mode = "no-network", environment = {} }';
    expect(await taskWith({ 'task.toml': toml })).toMatchObject({
      environment: { users: [], switchesNetwork: false },
      verifier: { separate: { environment: { users: ['judge'], network: 'public', switchesNetwork: true } } },
    });
  });
});

describe("a task's files", () => {
  it.each(['task.toml', 'instruction.md', 'tests/test.sh'])('must include %s', async (file) => {
    expect(await refusal({ [file]: undefined })).toContain(`example has no ${file}. Add it`);
  });

  it.each([
    ['\uFEFF# CANARY 1\r\n<!-- canary 2 -->\r\n\r\n# Title\r\nDo it.\r\n', '# Title\nDo it.'],
    ['Do it.\n# canary', 'Do it.\n# canary'],
  ])('lose only a leading canary in the instruction %j', async (text, instruction) => {
    expect((await taskWith({ 'instruction.md': text })).instruction).toBe(instruction);
  });

  it('must give an instruction', async () => {
    expect(await refusal({ 'instruction.md': '# canary\n\n' })).toContain('instruction.md is empty');
  });
});

describe("a task's checksum, and its environment's", () => {
  const write = (file: string) => (dir: string) => writeFileSync(path.join(dir, file), 'new');

  async function changesAfter(edit: (dir: string) => void, prepare = (_: string) => {}) {
    const { dir } = await taskWith({ 'steps/one/tests/test.sh': '' });
    prepare(dir);
    const before = await readTask(dir);
    edit(dir);
    const after = await readTask(dir);
    return [before.checksum !== after.checksum, before.environment.contextHash !== after.environment.contextHash];
  }

  it('do not depend on where it lies', async () => {
    expect((await taskWith()).checksum).toBe((await taskWith()).checksum);
  });

  it.each([
    ['a test is edited', write('tests/test.sh'), [true, false]],
    ['the environment gains a file', write('environment/data'), [true, true]],
    ['a file becomes executable', (dir) => chmodSync(`${dir}/environment/Dockerfile`, 0o755), [true, true]],
    ['a link is added', (dir) => symlinkSync('nowhere', `${dir}/environment/link`), [true, true]],
    ['a file manager leaves litter', write('environment/.DS_Store'), [false, false]],
  ])('notice what they should when %s', async (_, edit, changes) => {
    expect(await changesAfter(edit)).toEqual(changes);
  });

  it.each([
    ['environment', 'environment/data', [true, true]],
    ['tests', 'tests/test.sh', [true, false]],
    ['instruction.md', 'instruction.md', [true, false]],
    ['steps/one/tests', 'steps/one/tests/test.sh', [true, false]],
  ])('see through a linked %s', async (part, file, changes) => {
    const share = (dir: string) => {
      const shared = path.join(folderWith(), path.basename(part));
      renameSync(path.join(dir, part), shared);
      symlinkSync(shared, path.join(dir, part));
    };
    expect(await changesAfter(write(file), share)).toEqual(changes);
  });
});

const samples = samplesFor('the published task.toml files');

it.skipIf(!samples)('every published task.toml loads, but for those that need Windows or an allowlist', async () => {
  const folder = path.join(samples, 'task-toml');
  const anyVariable = new Proxy({}, { get: () => 'set' });
  const refused: Record<string, string> = {};
  for (const file of readdirSync(folder)) {
    const toml = readFileSync(path.join(folder, file), 'utf8');
    const steps = (parseTaskToml(toml, file).steps ?? []).map(({ name }) => [`steps/${name}/instruction.md`, 'Do it.']);
    const files = { 'task.toml': toml, 'environment/docker-compose.yaml': '', ...Object.fromEntries(steps) };
    await taskWith(files, anyVariable).catch(({ message }) => {
      refused[path.basename(file, '.toml')] = /needs (.*), which ahe does not support/.exec(message)?.[1] ?? message;
    });
  }
  const allowlist = (table: string) => `a host allowlist (${table}.network_mode)`;
  expect(refused).toEqual({
    'harbor020--hello-multi-step-bat': 'Windows (environment.os)',
    'harbor020--islo-network-policy-demo': allowlist('agent'),
    'harbor020--network-policy-matrix-dynamic-e-ve-sa-sv-diff': allowlist('steps.all-differ.verifier'),
    'harbor020--network-policy-matrix-dynamic-shared-allowlist': `${allowlist('agent')}, ${allowlist('verifier')}`,
    'harbor020--network-policy-matrix-static-e-allowlist-ipv4-cidr': allowlist('environment'),
  });
});
