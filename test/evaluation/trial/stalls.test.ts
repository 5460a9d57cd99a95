import { expect, it, onTestFinished, vi } from 'vitest';
import { ArtifactCollector } from '../../../src/evaluation/trial/artifacts.js';
import { runVerifier } from '../../../src/evaluation/trial/verifier/verifier.js';
import { IMAGE_PATHS } from '../../../src/sandbox/image-sandbox.js';
import { KILLED, SandboxError } from '../../../src/sandbox/sandbox.js';
import { taskWith } from '../../dataset/fixtures.js';
import { NEVER } from '../../sandbox/fixtures.js';

const paths = { ...IMAGE_PATHS, workdir: '/app' };

it.each([
  ['stalls', true],
  ['loses its shell', false],
])('a sandbox that %s as the reward is read gives an error, and not a missing reward', async (_, timedOut) => {
  const exec = async (command: string) => ({
    stdout: '',
    stderr: '',
    ...(command.includes('reward.txt') ? { exitCode: KILLED, timedOut } : { exitCode: 0, timedOut: false }),
  });
  const sandbox = { paths, exec, upload: async () => {} };
  await expect(runVerifier(sandbox, await taskWith(), [], NEVER)).rejects.toThrow(SandboxError);
});

it('a separate verifier is not given an artifact whose copy stalled', async () => {
  const task = await taskWith({ 'task.toml': 'artifacts = ["/app"]\nverifier.environment_mode = "separate"' });
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const spawn = async () => {
    vi.runAllTimers();
    return { stdin: { end() {} }, exitCode: new Promise(() => {}), close() {} };
  };
  const artifacts = new ArtifactCollector({ paths, spawn }, { secrets: [], log() {}, signal: NEVER });
  onTestFinished(() => artifacts.discard());
  await expect(artifacts.collect(task)).rejects.toThrow('The artifact /app was not copied: it took more than 600 s.');
});
