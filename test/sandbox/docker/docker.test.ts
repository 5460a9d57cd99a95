import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import Docker from 'dockerode';
import { describe, expect, it } from 'vitest';
import { OWNER_LABEL, TASK_LABEL } from '../../../src/sandbox/docker/container/container.js';
import { BuildError, SandboxError } from '../../../src/sandbox/sandbox.js';
import { currentOwner } from '../../../src/support/process-owner.js';
import { hasBackend } from '../../support/engines.js';
import {
  BASE_IMAGE,
  dockerfile,
  environmentOf,
  folderWith,
  freshEnvironment,
  output,
  ownBackend,
  run,
  untilExists,
  useBackend,
} from '../fixtures.js';

const WITH_WORKER = dockerfile('RUN useradd --create-home worker');

function containersOf(task: string) {
  return new Docker().listContainers({ all: true, filters: { label: [`${TASK_LABEL}=${task}`] } });
}

async function containerOf(task: string) {
  const [{ Id }] = await containersOf(task);
  return new Docker().getContainer(Id);
}

describe.skipIf(!hasBackend('docker'))('docker sandbox', () => {
  const { backend, start } = useBackend('docker');

  describe('images', () => {
    it('builds a task once across runs, and again when it changes', async () => {
      const environment = freshEnvironment('docker', 'ENV BUILT=first');
      await (await start(environment)).stop();
      writeFileSync(path.join(environment.contextDir, 'Dockerfile'), dockerfile('RUN exit 7').Dockerfile);
      const later = await ownBackend('docker');
      expect(await output(await later.start(environment), 'echo $BUILT')).toBe('first\n');
      await expect(later.start({ ...environment, contextHash: 'changed' })).rejects.toThrow(/exit 7/);
    });

    it('prefers a prebuilt image to the Dockerfile', async () => {
      const sandbox = await start(environmentOf(dockerfile('RUN exit 1'), { image: BASE_IMAGE }));
      expect(await output(sandbox, 'pwd; test ! -e Dockerfile')).toBe('/\n');
    });

    it('copies environment/ into the workdir of a prebuilt image that has no Dockerfile', async () => {
      const sandbox = await start(environmentOf({ 'data.txt': 'data' }, { image: BASE_IMAGE, workdir: '/a b' }));
      expect(await output(sandbox, 'pwd; cat data.txt')).toBe('/a b\ndata');
    });

    it('refuses a task with no image and no Dockerfile', async () => {
      expect(await backend().refusals(environmentOf({}))).toEqual([expect.stringContaining('docker_image')]);
    });

    it('uploads to an image that has no tar', async () => {
      const sandbox = await start(environmentOf(dockerfile('RUN rm "$(command -v tar)"')));
      await sandbox.upload(folderWith({ 'deep/file': 'text' }), '/tests');
      expect(await output(sandbox, 'cat /tests/deep/file')).toBe('text');
    });

    it("runs the image's ENTRYPOINT", async () => {
      const entrypoint = 'ENTRYPOINT ["sh", "-c", "echo up > /app/started; exec \\"$@\\"", "-"]';
      expect(await untilExists(await start(environmentOf(dockerfile(entrypoint))), 'started')).toBe('up\n');
    });

    it.each([
      ['a failing RUN line', dockerfile('RUN echo $((6 * 7))-reasons; exit 9'), {}, /Fix the Dockerfile.*42-reasons/s],
      ['an unknown instruction', dockerfile('FETCH it'), {}, /FETCH/],
      ['an image name that the engine refuses', {}, { image: 'UpperCase' }, /lowercase.*Check the name/],
      ['an image name that is not one', {}, { image: '../a b?' }, /not an image's name/],
      ['an image with no bash or setsid', dockerfile('RUN rm /bin/bash /bin/setsid'), {}, /neither bash nor setsid/],
      ['an ENTRYPOINT that exits', dockerfile('ENTRYPOINT ["false"]'), {}, /ENTRYPOINT/],
      ['a user that the image lacks', dockerfile(), { users: ['stranger'] }, /stranger.*Add the user/],
      ['too little memory to start', dockerfile(), { memoryMb: 1 }, /memory.*task\.toml/],
    ])('blames the task for %s, and leaves no container', async (_, files, settings, message) => {
      const name = randomUUID();
      const { start } = await ownBackend('docker');
      const failure = await start(environmentOf(files, { name, ...settings })).catch((error) => error);
      expect(failure).toBeInstanceOf(BuildError);
      expect(failure.message).toMatch(message);
      expect(await containersOf(name)).toEqual([]);
    });
  });

  describe('settings', () => {
    it('limits CPU, memory and processes, and mounts nothing', async () => {
      const name = randomUUID();
      await start(environmentOf(dockerfile(), { name, cpus: 0.5, memoryMb: 64 }));
      expect(await (await containerOf(name)).inspect()).toMatchObject({
        HostConfig: { NanoCpus: 5e8, Memory: 2 ** 26, PidsLimit: 8192, Privileged: false },
        Mounts: [],
      });
    });

    it('kills a command that outgrows memory_mb, and goes on', async () => {
      const sandbox = await start(environmentOf(dockerfile(), { memoryMb: 64 }));
      expect((await run(sandbox, `node -e 'Buffer.alloc(2 ** 29, 1)'`)).exitCode).toBe(137);
      expect(await output(sandbox, 'echo alive')).toBe('alive\n');
    });

    it('warns when a task asks for more CPUs than the engine has', async () => {
      const { start, warnings } = await ownBackend('docker');
      await start(environmentOf(dockerfile(), { cpus: 10_000 }));
      expect(warnings).toEqual([expect.stringContaining('cpus')]);
    });

    it('gives a no-network task only the loopback device', async () => {
      const name = randomUUID();
      const sandbox = await start(environmentOf(dockerfile(), { name, network: 'no-network' }));
      expect((await (await containerOf(name)).inspect()).HostConfig.NetworkMode).toBe('none');
      expect(await output(sandbox, `node -p 'Object.keys(os.networkInterfaces()).join()'`)).toBe('lo\n');
    });

    it('runs each command as the user it names, who can read uploads and write logs', async () => {
      const sandbox = await start(environmentOf(WITH_WORKER, { users: ['worker', '4321'] }));
      await sandbox.upload(folderWith({ file: 'text' }), '/tests');
      const command = 'whoami; echo $HOME; cat /tests/file; touch /logs/verifier/reward.txt';
      expect(await output(sandbox, command, { user: 'worker' })).toBe('worker\n/home/worker\ntext');
      expect(await output(sandbox, 'id -u', { user: '4321' })).toBe('4321\n');
      expect(await output(sandbox, 'whoami')).toBe('root\n');
    });

    it("defaults to the image's USER, whose commands time out like any other", async () => {
      const sandbox = await start(environmentOf({ Dockerfile: `${WITH_WORKER.Dockerfile}USER worker\n` }));
      expect(await output(sandbox, 'whoami')).toBe('worker\n');
      expect(await output(sandbox, 'whoami', { user: 'root' })).toBe('root\n');
      expect((await run(sandbox, 'sleep 600', { timeoutMs: 50 })).timedOut).toBe(true);
    });

    it("lets the task's workdir and variables beat the image's", async () => {
      const settings = { workdir: '/srv/work', env: { BOTH: 'a=$task' } };
      const sandbox = await start(environmentOf(dockerfile('ENV BOTH=image ONLY=image'), settings));
      expect(await output(sandbox, 'echo $PWD $BOTH $ONLY')).toBe('/srv/work a=$task image\n');
    });
  });

  describe('containers', () => {
    it('labels a container with its task and owner, and removes it on stop', async () => {
      const name = `org/é ${randomUUID()}`;
      const sandbox = await start(environmentOf(dockerfile(), { name }));
      expect(await containersOf(name)).toMatchObject([{ Labels: { [OWNER_LABEL]: currentOwner() } }]);
      await sandbox.stop();
      expect(await containersOf(name)).toEqual([]);
    });

    it('removes on close the containers that are running or still starting', async () => {
      const name = randomUUID();
      const { backend, start } = await ownBackend('docker');
      await start(environmentOf(dockerfile(), { name }));
      const starting = start(environmentOf(dockerfile(), { name })).catch(() => {});
      await expect.poll(() => containersOf(name), { timeout: 60_000, interval: 5 }).toHaveLength(2);
      await backend.close();
      expect(await containersOf(name)).toEqual([]);
      await starting;
    });

    it('gives an error and no result when the container dies, and still removes it', async () => {
      const name = randomUUID();
      const sandbox = await start(environmentOf(dockerfile(), { name }));
      const running = run(sandbox, 'echo up > flag; sleep 600').catch((error) => error);
      await untilExists(sandbox, 'flag');
      await (await containerOf(name)).kill();
      expect(await running).toBeInstanceOf(SandboxError);
      await expect(run(sandbox, 'true')).rejects.toThrow(SandboxError);
      await sandbox.stop();
      expect(await containersOf(name)).toEqual([]);
    });
  });
});
