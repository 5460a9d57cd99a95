import { spawn } from 'node:child_process';
import { PassThrough } from 'node:stream';
import { expect, it, onTestFinished, vi } from 'vitest';
import { BASH } from '../../../src/sandbox/shell/scripts.js';
import { Shell } from '../../../src/sandbox/shell/shell.js';

it('gives up a shell that unread input has ended, even if its connection stays open', async () => {
  const close = vi.fn();
  const shell = await Shell.open(BASH, async (script) => {
    const bash = spawn('bash', ['--norc', '-c', script], { env: { PATH: process.env.PATH } });
    onTestFinished(() => void bash.kill());
    // As with a pod, whose exec does not end while it has input to deliver.
    const [stdout, stderr] = [bash.stdout, bash.stderr].map((each) => each.pipe(new PassThrough(), { end: false }));
    return { stdin: bash.stdin, stdout, stderr, close };
  });

  const job = await shell.start({ command: 'echo ignored', cwd: '/', env: {} }, { input: Buffer.alloc(1e6, 'x') });

  expect([await job.exitCode, job.stdout.text(), job.stderr.text()]).toEqual([0, 'ignored\n', '']);
  await vi.waitFor(() => expect(close).toHaveBeenCalled(), 20_000);
  expect(await shell.start({ command: 'true', cwd: '/', env: {} }, {})).toBeUndefined();
});
