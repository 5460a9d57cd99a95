import pLimit from 'p-limit';
import type { LimitTracker } from '../loop/limit-tracker.js';
import type { PermissionQuestion, UserControls } from '../user-controls.js';

type Ask = NonNullable<UserControls['ask']>;
export type PermissionAnswer = Awaited<ReturnType<Ask>> | 'earlier';

/** Kept by the person's `ask` and not by the run, since a conversation is many runs. */
const grantsByPerson = new WeakMap<Ask, Set<string>>();

/** Puts a run's questions to the person one at a time, with its clocks stopped, and remembers each `always`. */
export class PermissionPrompter {
  readonly #inTurn = pLimit(1);

  private constructor(
    private readonly ask: Ask,
    private readonly grants: Set<string>,
  ) {}

  static for(userControls: UserControls, limitTracker: LimitTracker): PermissionPrompter | undefined {
    const { ask } = userControls;
    if (!ask) return undefined;
    const grants = grantsByPerson.get(ask) ?? new Set();
    grantsByPerson.set(ask, grants);
    return new PermissionPrompter((...args) => limitTracker.pause(() => ask.apply(userControls, args)), grants);
  }

  /** An `always` covers only later questions with the same `identity`. */
  askUser(question: PermissionQuestion, identity: string, signal: AbortSignal): Promise<PermissionAnswer> {
    return this.#inTurn(async () => {
      signal.throwIfAborted();
      if (this.grants.has(identity)) return 'earlier';
      const answer = await this.ask(question, signal);
      signal.throwIfAborted();
      if (answer === 'always') this.grants.add(identity);
      return answer;
    });
  }
}
