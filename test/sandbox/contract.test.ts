import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { afterEach, beforeAll, describe, expect, inject, it, onTestFinished, vi } from 'vitest';
import { BuildError, type Sandbox, SandboxError } from '../../src/sandbox/sandbox.js';
import { shellQuote } from '../../src/support/text/text.js';
import { HOST_BACKENDS, hasBackend } from '../support/engines.js';
import {
  BASE_IMAGE,
  BUSYBOX,
  dockerfile,
  environmentOf,
  folderWith,
  freshEnvironment,
  NEVER,
  output,
  ownBackend,
  PATIENCE_MS,
  run,
  untilExists,
  useBackend,
  WITHOUT_BASH,
} from './fixtures.js';

/** Prints `dead` for a process that is gone or only waits to be reaped. */
const stateOf = (pid: string) =>
  `case $(cut -d' ' -f3 /proc/${pid.trim()}/stat || ps -o stat= -p ${pid.trim()}) in *Z*|'') echo dead;; *) echo alive;; esac`;

afterEach(() => vi.unstubAllEnvs());

/** A shell is named for an image that has no bash. */
const SUBJECTS = inject('onCluster')
  ? [['kubernetes']]
  : [...HOST_BACKENDS.map((name) => [name]), ['docker', 'dash'], ...(BUSYBOX ? [['docker', 'busybox']] : [])];

for (const [name, shell] of SUBJECTS) {
  describe.skipIf(!hasBackend(name))(`${name} sandbox${shell ? ` with only ${shell}` : ''}`, () => {
    const usual = WITHOUT_BASH[shell] ?? ((overrides) => environmentOf(dockerfile(), overrides));
    const { backend, start } = useBackend(name);
    let shared: Sandbox;
    beforeAll(async () => {
      shared = await backend().start(usual({ env: { FROM_TASK: 'task' } }), NEVER);
    });

    describe('commands', () => {
      it('gives both streams and the exit code', async () => {
        expect(await run(shared, 'printf out; printf err >&2; exit 3')).toEqual({
          stdout: 'out',
          stderr: 'err',
          exitCode: 3,
          timedOut: false,
          truncated: false,
        });
      });

      it('starts each command afresh in the workdir', async () => {
        await output(shared, 'mkdir -p sub; cd sub; export LEFT=over');
        expect(await output(shared, 'echo "$PWD ${LEFT-unset}"')).toBe(`${shared.paths.workdir} unset\n`);
        expect(await output(shared, 'pwd', { cwd: 'sub' })).toBe(`${shared.paths.workdir}/sub\n`);
      });

      it('reports a missing folder, bad syntax and a NUL as results', async () => {
        expect(await run(shared, 'echo ran', { cwd: 'absent' })).toMatchObject({ stdout: '', exitCode: 126 });
        expect((await run(shared, 'echo "open')).exitCode).toBe(2);
        expect((await run(shared, 'echo a\0b')).stderr).toContain('NUL');
      });

      it('keeps text as text in variables and folder names', async () => {
        const text = `it's "$(echo no)" \`echo no\` \\n $HOME * é\n!`;
        await output(shared, `mkdir ${shellQuote(text)}`);
        const command = 'printf "%s|%s|" "$TEXT" "${PWD##*/}"; env | grep ^odd.name || :';
        const env = { TEXT: text, 'odd.name': 'odd' };
        // Unlike bash, sh drops a variable whose name it cannot assign.
        const odd = shell ? '' : 'odd.name=odd\n';
        expect(await output(shared, command, { env, cwd: text })).toBe(`${text}|${text}|${odd}`);
      });

      it("has the task's variables and AHE_LOGS, which a command may override", async () => {
        expect(await output(shared, 'echo $FROM_TASK $AHE_LOGS')).toBe(`task ${shared.paths.logs}\n`);
        expect(await output(shared, 'echo $FROM_TASK', { env: { FROM_TASK: 'call' } })).toBe('call\n');
      });

      it.skipIf(shell)("has nothing of the host's environment", async () => {
        vi.stubEnv('OPENAI_API_KEY', 'sk-host-only');
        const sandbox = await start(environmentOf(dockerfile('RUN env > at-build')));
        const seen = await output(sandbox, 'env; cat at-build');
        expect(seen).toContain('PATH=');
        expect(seen).not.toContain('sk-host-only');
      });

      it('gives end of file when there is no input', async () => {
        expect(await output(shared, 'cat; read -r line || echo end')).toBe('end\n');
      });

      it('passes large input whole, and never runs input that was left unread', async () => {
        const stdin = 'é\0touch ran\n'.repeat(300_000);
        expect(Number(await output(shared, 'wc -c < /dev/stdin', { stdin }))).toBe(Buffer.byteLength(stdin));
        expect(await output(shared, 'echo ignored', { stdin })).toBe('ignored\n');
        expect((await run(shared, 'test -e ran')).exitCode).toBe(1);
      });

      it('gives each command its own input, whatever the one before left unread', async () => {
        // Less than a pipe holds, a little more, and far more.
        for (const length of [1, 65_536 + 10, 200_000]) {
          expect(await output(shared, 'echo ignored', { stdin: 'x'.repeat(length) })).toBe('ignored\n');
          expect(await output(shared, 'cat', { stdin: 'é\0next' })).toBe('é\0next');
        }
        const stuck = await run(shared, 'sleep 600', { stdin: 'x'.repeat(200_000), timeoutMs: 100 });
        expect(stuck.timedOut).toBe(true);
        expect(await output(shared, 'cat; echo end')).toBe('end\n');
      });

      it('lets a command open its streams by name', async () => {
        const result = await run(shared, 'echo out > /dev/stdout; echo err > /dev/stderr');
        expect(result).toMatchObject({ stdout: 'out\n', stderr: 'err\n' });
      });

      it('runs a command longer than the argument limit', async () => {
        const command = `text='${'x'.repeat(300_000)}'; read -r line; echo \${#text} $line`;
        expect(await output(shared, command, { stdin: 'input\n' })).toBe('300000 input\n');
      });

      it('keeps valid text beside invalid bytes, and characters written in halves', async () => {
        expect(await output(shared, String.raw`printf 'a\377\0b\342\202'; sleep 0.05; printf '\254'`)).toBe(
          'a\uFFFD\0b€',
        );
      });

      it('keeps both ends of long output', async () => {
        const result = await run(shared, 'echo first; yes €€€ | head -n 500000; echo last');
        expect(result.truncated).toBe(true);
        expect(result.stdout).toMatch(/^first\n[€\n]+\[… \d+ bytes left out …\][€\n]+last\n$/);
        expect(Buffer.byteLength(result.stdout)).toBeLessThan(1_100_000);
      });

      it('keeps concurrent commands apart', async () => {
        const words = ['a', 'b', 'c', 'd'];
        expect(await Promise.all(words.map((word) => output(shared, `sleep 0.05; printf ${word}`)))).toEqual(words);
      });

      it('accepts a timeout too long for a timer', async () => {
        expect(await output(shared, 'sleep 0.05; echo done', { timeoutMs: 1e12 })).toBe('done\n');
      });
    });

    describe('processes', () => {
      it('ends endless output at the timeout', async () => {
        const result = await run(shared, 'yes', { timeoutMs: 300 });
        expect(result).toMatchObject({ timedOut: true, exitCode: 137 });
        expect(result.stdout.length).toBeLessThan(1_100_000);
      });

      it("kills the command's whole group at a timeout, and no other", async () => {
        const earlier = await output(shared, 'sleep 600 & echo $!');
        const result = await run(shared, "trap '' TERM; sleep 600 & echo $!; wait", { timeoutMs: 1500 });
        expect(result).toMatchObject({ timedOut: true, stdout: expect.stringMatching(/^\d+\n$/), stderr: '' });
        expect(await output(shared, `${stateOf(result.stdout)}; ${stateOf(earlier)}`)).toBe('dead\nalive\n');
      });

      it("kills the group on an abort, then throws the signal's reason", async () => {
        const controller = new AbortController();
        const reason = new Error('enough');
        const { signal } = controller;
        const outcome = run(shared, 'sleep 600 & echo $! > child; wait', { signal }).catch((error) => error);
        const child = await untilExists(shared, 'child');
        controller.abort(reason);
        expect(await outcome).toBe(reason);
        expect(await output(shared, stateOf(child))).toBe('dead\n');
        await expect(run(shared, 'echo late', { signal })).rejects.toBe(reason);
      });

      it('lets a background child go on writing, without blocking or reaching later commands', async () => {
        const chatter = 'until [ -e go ]; do sleep 0.02; done; seq 100000 && seq 100000 >&2 && echo ok > wrote';
        expect(await output(shared, `(${chatter}) & echo started`)).toBe('started\n');
        const later = await run(shared, 'touch go; until [ -s wrote ]; do sleep 0.02; done; cat wrote');
        expect(later).toMatchObject({ stdout: 'ok\n', stderr: '' });
      });

      it('survives a command that kills its own group', async () => {
        expect(await run(shared, 'echo before; kill -KILL 0')).toMatchObject({ stdout: 'before\n', exitCode: 137 });
        expect(await output(shared, 'echo after')).toBe('after\n');
      });

      it.skipIf(shell)('survives a command that kills the shell above it', async () => {
        expect((await run(shared, 'kill -KILL $PPID')).exitCode).toBe(137);
        expect(await output(shared, 'echo after')).toBe('after\n');
      });

      it('leaves signals at their defaults', async () => {
        expect((await run(shared, 'kill -INT $$; echo ignored')).exitCode).toBe(130);
        expect(await run(shared, 'yes | head -n 1')).toMatchObject({ stdout: 'y\n', stderr: '' });
      });

      it.skipIf(shell === 'busybox')('keeps a server up between commands', async () => {
        const serve = `const s = require('http').createServer((_, r) => r.end('hello'))
          .listen(0, '127.0.0.1', () => require('fs').writeFileSync('port', String(s.address().port)))`;
        await output(shared, `node -e ${shellQuote(serve)} &`);
        const ask = `require('http').get('http://127.0.0.1:${await untilExists(shared, 'port')}', (r) => r.pipe(process.stdout))`;
        expect(await output(shared, `node -e ${shellQuote(ask)}`)).toBe('hello');
      });
    });

    describe('programs', () => {
      async function spawn(command: string, options = {}, sandbox = shared) {
        const chunks: Buffer[] = [];
        const program = await sandbox.spawn(command, { ...options, onOutput: (bytes) => chunks.push(bytes) });
        const stdout = () => Buffer.concat(chunks).toString();
        const until = (text: string) => vi.waitUntil(() => stdout().endsWith(text), { timeout: PATIENCE_MS });
        return { ...program, stdout, until };
      }

      it('holds a conversation while commands run, and ends with its input', async () => {
        const program = await spawn('while read -r line; do echo "got $line"; done; echo bye >&2; exit 3');
        program.stdin.write('one\n');
        await program.until('got one\n');
        expect(await output(shared, 'echo between')).toBe('between\n');
        program.stdin.end('two\n');
        expect(await program.exitCode).toBe(3);
        expect([program.stdout(), program.stderr()]).toEqual(['got one\ngot two\n', 'bye\n']);
      });

      it('passes long text whole in both directions', async () => {
        const text = `${'é'.repeat(2_000_000)}end`;
        const program = await spawn('cat');
        program.stdin.write(text);
        await program.until('end');
        expect(program.stdout() === text).toBe(true);
        await program.close();
      });

      it('has the folder and variables of a command, and refuses the same', async () => {
        await output(shared, 'mkdir -p sub');
        const program = await spawn('echo $PWD $FROM_TASK $AHE_LOGS "$OWN"', { cwd: 'sub', env: { OWN: '$HOME *' } });
        expect(await program.exitCode).toBe(0);
        expect(program.stdout()).toBe(`${shared.paths.workdir}/sub task ${shared.paths.logs} $HOME *\n`);
        expect(await (await spawn('true', { cwd: 'absent' })).exitCode).toBe(126);
        const refused = await spawn('echo a\0b');
        expect([await refused.exitCode, refused.stderr()]).toEqual([126, expect.stringContaining('NUL')]);
      });

      it.each(['is closed', 'exits'])('ends its whole group when it %s', async (ending) => {
        const program = await spawn('trap "" TERM HUP; sleep 600 & echo $!; read -r _');
        await program.until('\n');
        expect(await output(shared, stateOf(program.stdout()))).toBe('alive\n');
        if (ending === 'exits') program.stdin.write('\n');
        else await program.close();
        expect(await program.exitCode).toBe(ending === 'exits' ? 0 : 137);
        expect(await output(shared, stateOf(program.stdout()))).toBe('dead\n');
        await program.close();
      });

      it('fails when the sandbox stops, and can still be closed', async () => {
        const sandbox = await start(usual());
        const program = await spawn('cat', {}, sandbox);
        await sandbox.stop();
        await expect(program.exitCode).rejects.toThrow(SandboxError);
        await program.close();
        await expect(spawn('cat', {}, sandbox)).rejects.toThrow(SandboxError);
      });
    });

    describe('files', () => {
      it('starts with log folders, and without tests or a solution', async () => {
        const { tests, solution } = shared.paths;
        const command = `ls "$AHE_LOGS"; test ! -e ${shellQuote(tests)} && test ! -e ${shellQuote(solution)}`;
        expect(await output(shared, command)).toBe('agent\nartifacts\nverifier\n');
      });

      it('uploads an exact, readable copy in place of what was there', async () => {
        const sandbox = await start(usual());
        const { tests } = sandbox.paths;
        const source = folderWith({ 'run.sh': 'echo ran', 'deep/é x.txt': 'text' });
        chmodSync(path.join(source, 'run.sh'), 0o700);
        symlinkSync('run.sh', path.join(source, 'link'));
        await output(sandbox, 'mkdir -p "$T/locked"; touch "$T/locked/old"; chmod 500 "$T/locked"', {
          env: { T: tests },
        });
        await sandbox.upload(source, tests);
        const command = 'ls; ./link; cat deep/*; find . ! -perm -004';
        expect(await output(sandbox, command, { cwd: tests })).toBe('deep\nlink\nrun.sh\nran\ntext');
      });

      it('replaces a link at the destination without following it', async () => {
        const sandbox = await start(usual());
        const hostFolder = folderWith({ precious: '' });
        const { tests, solution } = sandbox.paths;
        await output(
          sandbox,
          `mkdir own; touch own/kept; ln -s "$PWD/own" '${tests}'; ln -s '${hostFolder}' '${solution}'`,
        );
        for (const target of [tests, solution]) await sandbox.upload(folderWith({ new: '' }), target);
        expect(await output(sandbox, `ls own; ls '${tests}'; ls '${solution}'`)).toBe('kept\nnew\nnew\n');
        expect(readdirSync(hostFolder)).toEqual(['precious']);
      });

      it('names a host folder that is missing', async () => {
        await expect(shared.upload(path.join(folderWith(), 'absent'), 'copy')).rejects.toThrow(/absent/);
      });
    });

    describe.skipIf(shell)('builds', () => {
      it('applies WORKDIR, ARG, ENV, COPY, RUN and .dockerignore', async () => {
        const sandbox = await start(
          environmentOf({
            ...dockerfile(
              'ARG WHO=world',
              'ENV GREETING="hello $WHO" \\\n  PLAIN=\'$WHO\'',
              'COPY project/ ./',
              'COPY *.md docs/',
              'COPY ["a.md", "new name"]',
              'RUN echo "$GREETING" \\\n  # a comment\n  > made',
            ),
            '.dockerignore': '**/*.env\nproject/cache\n!project/cache/keep\nDockerfile\n',
            ...Object.fromEntries(
              ['a.md', 'b.md', 'project/.hidden', 'project/sub/x.env', 'project/cache/keep', 'project/cache/drop'].map(
                (file) => [file, file],
              ),
            ),
          }),
        );
        const files = (await output(sandbox, 'find . -type f')).trim().split('\n').sort();
        expect(files).toEqual(['./.hidden', './cache/keep', './docs/a.md', './docs/b.md', './made', './new name']);
        expect(await output(sandbox, 'cat made; echo "$PLAIN ${WHO-unset}"')).toBe('hello world\n$WHO unset\n');
      });

      it('takes a context and an upload that are read-only on the host, and lets them be edited', async () => {
        const files = { 'project/deep/file': 'old\n', 'project/other/file': '', last: '' };
        const environment = environmentOf({ ...dockerfile('COPY project/ ./'), ...files });
        execFileSync('chmod', ['-R', 'a-w', environment.contextDir]);
        onTestFinished(() => void execFileSync('chmod', ['-R', 'u+w', environment.contextDir]));
        const sandbox = await start(environment);
        await sandbox.upload(environment.contextDir, 'copy');
        const edit = 'for each in deep copy/project/deep; do echo new >> $each/file && touch $each/more; done';
        expect(await output(sandbox, `set -e; ${edit}; cat {.,copy/project}/deep/*`)).toBe('old\nnew\nold\nnew\n');
      });

      it('starts from the root until a WORKDIR says otherwise', async () => {
        const Dockerfile = `FROM ${BASE_IMAGE}\nCOPY seed work/\nWORKDIR work\n`;
        const sandbox = await start(environmentOf({ Dockerfile, seed: 'seed' }));
        expect(path.dirname(sandbox.paths.workdir)).toBe(path.dirname(sandbox.paths.logs));
        expect(await output(sandbox, 'cat seed')).toBe('seed');
      });

      it('builds once for concurrent trials, and gives each its own files', async () => {
        const environment = freshEnvironment(name, `RUN node -p 'Math.random()' > stamp`);
        const [one, two] = await Promise.all([start(environment), start(environment)]);
        const stamp = await output(one, 'cat stamp; rm stamp');
        expect(await output(two, 'cat stamp')).toBe(stamp);
      });

      it("lets the task's workdir beat the Dockerfile's", async () => {
        const sandbox = await start(environmentOf(dockerfile(), { workdir: '/srv/elsewhere' }));
        expect(await output(sandbox, 'pwd')).toMatch(/\/srv\/elsewhere\n$/);
      });

      it('reports a failed build with the end of its log', async () => {
        const failure = await start(environmentOf(dockerfile('RUN echo $((6 * 7))-reasons >&2; exit 9'))).catch(
          (e) => e,
        );
        expect(failure).toBeInstanceOf(BuildError);
        expect(failure.message).toContain('42-reasons');
      });

      it('reports a COPY of a file that is not there', async () => {
        const failure = await start(environmentOf(dockerfile('COPY absent.txt .'))).catch((error) => error);
        expect(failure).toBeInstanceOf(BuildError);
        expect(failure.message).toContain('absent.txt');
      });

      it('ends a build at its timeout', async () => {
        const slow = environmentOf(dockerfile('RUN sleep 600'), { buildTimeoutMs: 700 });
        const failure = await start(slow).catch((error) => error);
        expect(failure).toBeInstanceOf(BuildError);
        expect(failure.message).toContain('build_timeout_sec');
      });

      it('refuses a task that needs more disk than there is', async () => {
        await expect(start(environmentOf(dockerfile(), { storageMb: 1e12 }))).rejects.toThrow(/storage_mb/);
      });
    });

    describe('ending', () => {
      it('fails the running command and every later one once stopped', async () => {
        const sandbox = await start(usual());
        const running = run(sandbox, 'echo up > flag; sleep 600').catch((error) => error);
        await untilExists(sandbox, 'flag');
        await Promise.all([sandbox.stop(), sandbox.stop()]);
        expect(await running).toBeInstanceOf(SandboxError);
        await expect(run(sandbox, 'true')).rejects.toThrow(SandboxError);
        await expect(sandbox.upload(folderWith(), 'copy')).rejects.toThrow(SandboxError);
      });

      it.skipIf(shell)('stops waiting for a build on an abort, and stops everything on close', async () => {
        const { backend: own } = await ownBackend(name);
        const controller = new AbortController();
        const waiting = own.start(environmentOf(dockerfile('RUN sleep 601')), controller.signal).catch((e) => e);
        const sandbox = await own.start(environmentOf(), NEVER);
        controller.abort('enough');
        expect(await waiting).toBe('enough');
        await own.close();
        await expect(run(sandbox, 'true')).rejects.toThrow(SandboxError);
      });
    });
  });
}
