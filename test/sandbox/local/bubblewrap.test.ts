import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { findHostView } from '../../../src/sandbox/local/bubblewrap/host-view.js';
import { BuildError, SandboxError } from '../../../src/sandbox/sandbox.js';
import { shellQuote } from '../../../src/support/text/text.js';
import { hasBackend } from '../../support/engines.js';
import {
  BASE_IMAGE,
  dockerfile,
  environmentOf,
  folderWith,
  output,
  ownBackend,
  privateTmpdir,
  run,
  untilExists,
  useBackend,
} from '../fixtures.js';

const ALLOWED_CPUS = "awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status";

describe.skipIf(!hasBackend('bubblewrap'))('bubblewrap sandbox', () => {
  const { backend, start } = useBackend('bubblewrap');

  describe('isolation', () => {
    it('shows no host files beyond the system folders', async () => {
      const environment = environmentOf();
      const sandbox = await start(environment);
      for (const file of [environment.contextDir, import.meta.filename, '/etc/shadow', '/sys']) {
        expect((await run(sandbox, `test -e ${shellQuote(file)}`)).exitCode, file).toBe(1);
      }
      expect(await output(sandbox, 'find ~ /home /tmp /opt /run -mindepth 1')).toBe('');
    });

    it('shows the libraries that Node loads, whatever their names and places, and nothing that lies beside them', async () => {
      const files = ['lib/libabsl.so.2605.0.0', 'lib64/libuv.so', 'store/libz-1.so', 'lib/libunused.so.1', 'bin/other'];
      const home = realpathSync(folderWith(Object.fromEntries(files.map((file) => [file, '']))));
      const loaded = ['bin/../lib/./libabsl.so.2605.0.0', 'bin/../lib64/libuv.so', 'store/libz-1.so'];
      const report = ['linux-vdso.so.1', '/lib/libc.so.6', ...loaded.map((file) => `${home}/${file}`)];
      writeFileSync(`${home}/bin/node`, `#!/bin/sh\necho ${shellQuote(report.join('\n'))}`, { mode: 0o755 });
      const { mounts } = await findHostView(`${home}/bin/node`);
      expect(mounts.filter(({ source }) => source.startsWith(home))).toEqual([
        { source: `${home}/bin/node`, target: '/.ahe/node/bin/node' },
        { source: `${home}/lib/libabsl.so.2605.0.0`, target: '/.ahe/node/lib/libabsl.so.2605.0.0' },
        { source: `${home}/lib64/libuv.so`, target: '/.ahe/node/lib64/libuv.so' },
        { source: `${home}/store/libz-1.so`, target: `${home}/store/libz-1.so` },
      ]);
    });

    it('keeps the system folders read-only, with no capability to change that', async () => {
      const command = 'test -w /usr/bin || echo read-only; grep CapEff /proc/self/status';
      expect(await output(await start(), command)).toMatch(/^read-only\nCapEff:\s+0+\n$/);
    });

    it('hides a folder and a file inside a system folder, even when named through a link', async () => {
      const link = path.join(folderWith(), 'link');
      symlinkSync('/usr/share', link);
      const command = 'ls -A /usr/share | wc -l; cat /usr/bin/tee 2>/dev/null | wc -c';
      expect(await output(await start(), command)).toMatch(/^[1-9]\d*\n[1-9]\d*\n$/);
      const hiding = await ownBackend('bubblewrap', [link, '/usr/share/doc', '/usr/bin/tee', '/usr/absent']);
      const sandbox = await hiding.start(environmentOf(dockerfile('RUN ls -A /usr/share > at-build')));
      expect(await output(sandbox, `cat at-build; ${command}`)).toBe('0\n0\n');
    });

    it('has only its own variables and processes', async () => {
      const sandbox = await start();
      const names = (await output(sandbox, 'compgen -e')).trim().split('\n');
      expect(names.filter((name) => !/^(OLDPWD|PWD|SHLVL|_)$/.test(name))).toEqual([
        'AHE_LOGS',
        'HOME',
        'LANG',
        'PATH',
        'TAR_OPTIONS',
      ]);
      expect(await output(sandbox, 'cat /proc/[0-9]*/comm 2>/dev/null; :')).toMatch(/^((bash|cat)\n)+$/);
    });

    it('keeps what a RUN line or a command writes off the host, and from other trials', async () => {
      const folder = folderWith();
      const environment = environmentOf(dockerfile(`RUN mkdir -p ${folder} && touch ${folder}/built`));
      const [one, two] = await Promise.all([start(environment), start(environment)]);
      await output(one, `touch ${folder}/written`);
      expect(await output(two, `ls ${folder}`)).toBe('built\n');
      expect(readdirSync(folder)).toEqual([]);
    });

    it("shares the host's network unless the task says no-network", async () => {
      const server = createServer((_, reply) => reply.end()).listen(0, '127.0.0.1');
      onTestFinished(() => void server.close());
      await once(server, 'listening');
      const connect = `: < /dev/tcp/127.0.0.1/${(server.address() as AddressInfo).port}`;
      expect((await run(await start(), connect)).exitCode).toBe(0);
      const offline = await start(environmentOf(dockerfile(), { network: 'no-network' }));
      expect((await run(offline, connect)).stderr).toContain('Connection refused');
    });
  });

  describe('limits', () => {
    it('applies memory_mb to each process and rounds cpus up, and says both once', async () => {
      const { start, warnings } = await ownBackend('bubblewrap');
      const environment = environmentOf(dockerfile(), { cpus: 0.5, memoryMb: 512 });
      const [sandbox] = await Promise.all([start(environment), start(environment)]);
      expect(await output(sandbox, `nproc; node -p 'Buffer.alloc(2 ** 20).length'`)).toBe('1\n1048576\n');
      expect((await run(sandbox, `node -e 'Buffer.alloc(2 ** 30)'`)).stderr).toMatch(/allocat/);
      expect(warnings).toEqual([BASE_IMAGE, 'cpus', 'memory_mb'].map((word) => expect.stringContaining(word)));
    });

    it('warns when a task asks for more CPUs than there are', async () => {
      const { start, warnings } = await ownBackend('bubblewrap');
      await start(environmentOf({}, { cpus: 10_000 }));
      expect(warnings).toEqual([expect.stringContaining('cpus')]);
    });

    it.skipIf(availableParallelism() < 2)('gives a new trial a CPU that no other is using', async () => {
      const environment = environmentOf(dockerfile(), { cpus: 1 });
      const busy = await output(await start(environment), ALLOWED_CPUS);
      for (let trial = 0; trial < 2; trial++) {
        const sandbox = await start(environment);
        expect(await output(sandbox, ALLOWED_CPUS)).not.toBe(busy);
        await sandbox.stop();
      }
    });
  });

  describe('Dockerfiles', () => {
    it("has a container's absolute paths", async () => {
      const lines = ['COPY tool /opt/bin/', 'RUN chmod +x /opt/bin/tool', 'ENV PATH=/opt/bin:$PATH', 'WORKDIR sub'];
      const sandbox = await start(environmentOf({ ...dockerfile(...lines), tool: 'echo "tool in $PWD"' }));
      expect(sandbox.paths).toMatchObject({
        workdir: '/app/sub',
        logs: '/logs',
        tests: '/tests',
        solution: '/solution',
      });
      expect(await output(sandbox, 'tool')).toBe('tool in /app/sub\n');
    });

    it('copies environment/ to /app when there is no Dockerfile', async () => {
      expect(await output(await start(environmentOf({ 'data.txt': 'data' })), 'cat /app/data.txt')).toBe('data');
    });

    it('names a RUN line that needs its base image', async () => {
      await expect(start(environmentOf(dockerfile('RUN absent-program')))).rejects.toThrow(
        /`RUN absent-program` failed.*--sandbox docker/,
      );
    });

    it('refuses a build that leaves a link where a mount belongs', async () => {
      const elsewhere = folderWith();
      const moving = environmentOf(dockerfile(`RUN mv /.ahe /moved && ln -s ${elsewhere} /.ahe`));
      await expect(start(moving)).rejects.toThrow(/it moves \/\.ahe/);
      expect(readdirSync(elsewhere)).toEqual([]);
    });
  });

  describe('refusals', () => {
    it.each([
      ['RUN apt-get update && \\\n  apt-get install -y jq', 'Installing packages'],
      ['RUN python3 -m pip install numpy', 'Installing packages'],
      ['RUN ["npm", "ci"]', 'Installing packages'],
      ['RUN useradd worker', 'Managing users'],
      ['USER worker', 'Another user'],
      ['FROM debian', 'multi-stage'],
      ['COPY --chown=worker a b', '--chown'],
      ['RUN --mount=type=cache,target=/cache true', '--mount'],
      ['RUN cat > file <<EOF\ntext\nEOF', 'here-document'],
      ['ADD data.tar.gz .', 'archive'],
      ['ENTRYPOINT ["serve"]', 'ENTRYPOINT'],
      ['COPY tool /usr/local/bin/', 'system folder'],
    ])('names %j', async (line, feature) => {
      const refusals = await backend().refusals(environmentOf(dockerfile(line)));
      expect(refusals).toEqual([expect.stringMatching(new RegExp(`${feature}.*--sandbox docker`))]);
    });

    it.each([
      ['rust:1', { Dockerfile: 'FROM rust:1\n' }, {}],
      ['escape', { Dockerfile: '# escape=`\nFROM debian\n' }, {}],
      ['docker_image', dockerfile(), { image: 'example/image' }],
      ['"worker"', dockerfile(), { users: ['root', 'worker'] }],
    ])('names %s, and does not start', async (feature, files, settings) => {
      const failure = await start(environmentOf(files, settings)).catch((error) => error);
      expect(failure).toBeInstanceOf(BuildError);
      expect(failure.message).toMatch(new RegExp(`${feature}.*--sandbox docker`));
    });

    it('accepts what changes no file', async () => {
      const lines = ['USER root', 'EXPOSE 80', 'LABEL a=b', 'CMD ["bash"]', '# RUN apt-get install jq'];
      expect(await backend().refusals(environmentOf(dockerfile(...lines)))).toEqual([]);
    });
  });

  it('gives an error and no result when the sandbox dies, and still removes it', async () => {
    const tmp = privateTmpdir();
    const sandbox = await (await ownBackend('bubblewrap')).start();
    const running = run(sandbox, 'echo up > flag; sleep 600').catch((error) => error);
    await untilExists(sandbox, 'flag');
    const [folder] = readdirSync(tmp).filter((name) => existsSync(path.join(tmp, name, 'root/app/flag')));
    process.kill(Number(execFileSync('pgrep', ['-P', String(process.pid), '-f', folder])), 'SIGKILL');
    expect(await running).toBeInstanceOf(SandboxError);
    await expect(run(sandbox, 'true')).rejects.toThrow(SandboxError);
    await sandbox.stop();
    expect(readdirSync(tmp)).not.toContain(folder);
  });
});
