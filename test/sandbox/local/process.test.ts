import { readdirSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { BuildError, SandboxError } from '../../../src/sandbox/sandbox.js';
import { shellQuote } from '../../../src/support/text/text.js';
import {
  BASE_IMAGE,
  dockerfile,
  environmentOf,
  folderWith,
  isRunning,
  output,
  ownBackend,
  privateTmpdir,
  run,
  useBackend,
} from '../fixtures.js';

function withScript(text: string, name = 'test.sh') {
  return environmentOf(dockerfile(), { scripts: [path.join(folderWith({ [name]: text }), name)] });
}

describe('process sandbox', () => {
  const { backend, start } = useBackend('process');

  describe('refusals', () => {
    it.each([
      ['no-network', { network: 'no-network' as const }],
      ['"worker"', { users: ['worker'] }],
      ['docker_image', { image: 'example/image' }],
      ['DATA hard-codes /app', { env: { DATA: '/app/data' } }],
    ])('names %s, and does not start', async (feature, settings) => {
      const failure = await start(environmentOf(dockerfile(), settings)).catch((error) => error);
      expect(failure).toBeInstanceOf(BuildError);
      expect(failure.message).toMatch(new RegExp(`${feature}.*--sandbox docker`));
    });

    it('refuses a command for another user', async () => {
      await expect(run(await start(), 'true', { user: 'worker' })).rejects.toThrow(SandboxError);
    });

    it.each([
      ['cd /app', '/app'],
      ['open("/app/out.txt")', '/app'],
      ['cat ${FILE:-/app/x}', '/app'],
      ['pytest /tests/test_outputs.py', '/tests'],
      ['echo 1 >/logs/verifier/reward.txt', '/logs'],
    ])('names the script and the path in %j', async (text, fixed) => {
      const expected = new RegExp(`test\\.sh hard-codes ${fixed},.*--sandbox bubblewrap.*AHE_LOGS`);
      expect(await backend().refusals(withScript(text))).toEqual([expect.stringMatching(expected)]);
    });

    it('reads the instruction too, headings included', async () => {
      expect(await backend().refusals(withScript('# Mend /app.', 'instruction.md'))).toEqual([
        expect.stringContaining('instruction.md hard-codes /app'),
      ]);
    });

    it.each([
      'echo 1 > "${AHE_LOGS:-/logs}/verifier/reward.txt"',
      'const logs = process.env.AHE_LOGS ?? "/logs"',
      'cat ./app/x src/tests/y "$dir"/logs $HOME/app /apple',
      '# runs in /app',
    ])('accepts %j', async (text) => {
      expect(await backend().refusals(withScript(text))).toEqual([]);
    });

    it.each([
      ['RUN mkdir /data', '/data'],
      ['RUN mkdir "/data"', '/data'],
      ['RUN ["mkdir", "/data"]', '/data'],
      ['RUN dd if=seed of=/data', '/data'],
      ['COPY seed /data/', '/data'],
      ['RUN bash setup.sh', '/app'],
    ])('refuses %j, which would reach the host', async (line, fixed) => {
      const environment = environmentOf({ ...dockerfile(line), seed: '', 'setup.sh': 'touch /app/x' });
      expect(await backend().refusals(environment)).toEqual([expect.stringContaining(`hard-codes ${fixed},`)]);
    });

    it('refuses a script that counts on where a Dockerfile with no WORKDIR put its files', async () => {
      const { scripts } = withScript('cat /data/seed');
      const environment = environmentOf({ Dockerfile: 'FROM debian\nCOPY seed data/\n', seed: '' }, { scripts });
      expect(await backend().refusals(environment)).toEqual([expect.stringContaining('hard-codes /data,')]);
    });
  });

  it('runs a task that sets cpus and memory_mb, and says once that it does not enforce them', async () => {
    const { start, warnings } = await ownBackend('process');
    await start(environmentOf(dockerfile(), { name: 'one', cpus: 1, memoryMb: 2048 }));
    await start(environmentOf(dockerfile(), { name: 'two', cpus: 2, memoryMb: 4096 }));
    const words = [BASE_IMAGE, 'cannot enforce cpus', 'cannot enforce memory_mb'];
    expect(warnings).toEqual(words.map((word) => expect.stringContaining(word)));
  });

  it('has only its own variables, with a home and a temporary folder beside the workdir', async () => {
    const sandbox = await start();
    const names = (await output(sandbox, 'compgen -e')).trim().split('\n');
    expect(names.filter((name) => !/^(OLDPWD|PWD|SHLVL|_)$/.test(name))).toEqual([
      'AHE_LOGS',
      'AHE_SANDBOX',
      'HOME',
      'LANG',
      'PATH',
      'TMPDIR',
    ]);
    const root = path.dirname(sandbox.paths.workdir);
    expect(await output(sandbox, 'echo $HOME $TMPDIR')).toBe(`${root}/home ${root}/tmp\n`);
  });

  it("ends a sandbox's daemons on stop, and no other sandbox's", async () => {
    const [sandbox, other] = await Promise.all([start(), start()]);
    const detach = `const c = child_process.spawn('sleep', ['600'], { detached: true, stdio: 'ignore' }); c.unref(); c.pid`;
    const commands = ['sleep 600 & echo $!', 'env -i sleep 600 & echo $!', `node -p ${shellQuote(detach)}`];
    const pids = (await Promise.all(commands.map((command) => output(sandbox, command)))).map(Number);
    const bystander = Number(await output(other, 'sleep 600 & echo $!'));
    expect(pids.filter(isRunning)).toEqual(pids);
    await sandbox.stop();
    expect([...pids, bystander].filter(isRunning)).toEqual([bystander]);
  });

  it('leaves no folder behind, after a failed build or read-only files', async () => {
    const tmp = privateTmpdir();
    const { backend, start } = await ownBackend('process');
    await expect(start(environmentOf(dockerfile('RUN false')))).rejects.toThrow(BuildError);
    await output(await start(), 'mkdir locked; touch locked/file; chmod 0 locked');
    await backend.close();
    expect(readdirSync(tmp)).toEqual([]);
  });
});
