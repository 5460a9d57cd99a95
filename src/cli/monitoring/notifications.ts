import type { Config } from '../../config/config.js';
import { RunNotifier } from '../../notify/notify.js';
import { describeFailure } from '../failure.js';
import { type CommandWork, type Invocation, withObserver } from '../invocation.js';
import { plainText } from '../terminal/terminal.js';

/** Tells `notify.webhook` of each round that `work` finishes and, once it has opened a run, of how it ends. */
export async function withNotifications(
  config: Pick<Config, 'runs' | 'secrets' | 'notify'>,
  invocation: Invocation,
  work: CommandWork,
): Promise<void> {
  const notifier = RunNotifier.create(config, (warning) => invocation.terminal.warn(warning));
  if (!notifier) return work(invocation);
  try {
    await work({
      ...withObserver(invocation, (event) => notifier.observe(event)),
      onResult: (result, lines) => notifier.postResult(result, lines.map(plainText).join('\n')),
    });
  } catch (error) {
    notifier.postFailure(describeFailure(error, invocation.signal));
    throw error;
  } finally {
    await notifier.settled();
  }
}
