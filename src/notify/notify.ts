// Tells the webhook in `notify.webhook` of each round that a run finishes, and of how the run ends.

import type { Config } from '../config/config.js';
import type { AheEvent } from '../support/events.js';
import { addUsage, NO_USAGE } from '../support/usage.js';
import type { Warn } from '../support/warning.js';
import { finishMessage, roundMessage, stopMessage } from './messages.js';
import { Webhook } from './webhook.js';

/** Follows one command's events. It posts nothing until the command has opened a run. */
export class RunNotifier {
  #run?: string;
  #spent = NO_USAGE;

  private constructor(
    private readonly webhook: Webhook,
    private readonly runsDir: string,
  ) {}

  /** Undefined if the config names no webhook. */
  static create({ runs, secrets, notify }: Pick<Config, 'runs' | 'secrets' | 'notify'>, warn: Warn) {
    if (!notify?.webhook?.trim()) return undefined;
    return new RunNotifier(new Webhook({ ...notify, webhook: notify.webhook }, { secrets, warn }), runs);
  }

  observe(event: AheEvent): void {
    if (event.type === 'run_opened') [this.#run, this.#spent] = [event.name, event.spent];
    if (event.type === 'usage') this.#spent = addUsage(this.#spent, event.usage);
    if (event.type === 'round_finished' && this.#run)
      this.webhook.post(roundMessage(this.runsDir, this.#run, event.iteration, this.#spent));
  }

  postResult(result: unknown, text: string): void {
    if (this.#run) this.webhook.post(finishMessage(this.#run, result, text));
  }

  postFailure(failure: { message: string; exitCode: number }): void {
    if (this.#run) this.webhook.post(stopMessage(this.#run, failure, this.#spent));
  }

  /** Waits until each message has been delivered or given up. */
  settled(): Promise<void> {
    return this.webhook.settled();
  }
}
