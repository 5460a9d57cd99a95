import { expect, onTestFinished, test, vi } from 'vitest';
import { ProgressDisplay } from '../../src/cli/terminal/progress.js';
import { NO_USAGE } from '../../src/support/usage.js';

test('on a terminal, one live line holds the trials done, the pass rate, the spend and the time left', () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const terminal = { isLive: true, status: vi.fn(), note: vi.fn(), clearStatus() {} };
  const progress = new ProgressDisplay(terminal);

  progress.show({ type: 'batch_started', label: 'Baseline', trials: 8, stored: 0, stored_passes: 0 });
  progress.show({ type: 'usage', role: 'agent', usage: { ...NO_USAGE, input_tokens: 500, cost_usd: 1.5 } });
  for (const status of ['pass', 'fail'])
    progress.show({ type: 'trial_finished', task: 'a', n: 1, status, left_sec: 25 });
  vi.advanceTimersByTime(10_000);
  progress.close();

  expect(terminal.status.mock.lastCall[0][1]).toMatch(
    / 2\/8 · 50.0% passing so far \(longest first\) · .*\$1\.50 · 15 s left$/,
  );
  expect(terminal.note).not.toHaveBeenCalled();
});

test('failed model calls get a line a minute, however many there are', () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const terminal = { isLive: false, note: vi.fn(), clearStatus() {} };
  const progress = new ProgressDisplay(terminal);
  for (let second = 0; second < 90; second += 1) {
    progress.show({ type: 'model_retried', role: 'agent', reason: `at ${second}`, wait_ms: 1000 });
    vi.advanceTimersByTime(1000);
  }
  progress.close();

  expect(terminal.note.mock.calls.map(([line]) => line.split(': ').at(-1))).toEqual(['at 0', 'at 60']);
});

test.each([true, false])('a pull is on the live line, or else has a line at each end (live: %s)', (isLive) => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const terminal = { isLive, status: vi.fn(), note: vi.fn(), clearStatus() {} };
  const progress = new ProgressDisplay(terminal);
  for (const state of ['started', 'running', 'done']) {
    progress.show({ type: 'image_progress', action: 'pull', name: 'app', state, bytes: 2e6, total_bytes: 9e6 });
    vi.advanceTimersByTime(200);
  }
  progress.close();

  expect(terminal.status.mock.lastCall).toEqual(isLive ? ['Pulling app, 2 of 9 MB'] : undefined);
  expect(terminal.note.mock.calls.flat()).toEqual(isLive ? [] : ['Pulling app.', 'Pulled app.']);
});
