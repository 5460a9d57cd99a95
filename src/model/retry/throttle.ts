import { setMaxListeners } from 'node:events';

/** A server at its limit refuses every further call. One that refuses 30% at random seldom refuses this many in a row. */
const REFUSALS_IN_A_BURST = 4;
const REFUSALS_REMEMBERED = 64;
const SHARE_AFTER_CUT = 0.75;
/** The limit creeps until it is this far past what the server took last time, and then doubles. */
const CAREFUL_MARGIN = 2;
const CAREFUL_STEP = 1 / 8;
const REPLIES_TO_RECOVER = 20;

/** The last cut. It stands for all the calls sent until then, so a burst of refusals cuts once. */
interface LimitCut {
  lastTurn: number;
  /** How many of the calls then in flight the server has not refused. */
  taken: number;
}

/** Limits the calls in flight to one model, from when its server is overloaded until it has recovered. */
export class Throttle {
  #limit = Number.POSITIVE_INFINITY;
  #inFlight = 0;
  #lastTurn = 0;
  #cut: LimitCut = { lastTurn: 0, taken: 0 };
  #refusedTurns: number[] = [];
  #repliesSinceRefusal = 0;
  /** The most calls that were wanted at once since the limit was set. */
  #demand = 0;
  #heldUntil = 0;
  #timer?: NodeJS.Timeout;
  readonly #waiting = new Set<(turn: number) => void>();

  /** Waits for room, first come first served. The turn must be ended by `answered`, `refused` or `leave`. */
  async enter(signal: AbortSignal, onWait: () => void): Promise<number> {
    signal.throwIfAborted();
    if (this.#waiting.size === 0 && this.#hasRoom()) return this.#take();
    onWait();
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const admit = (turn: number) => {
        signal.removeEventListener('abort', giveUp);
        resolve(turn);
      };
      const giveUp = () => {
        this.#waiting.delete(admit);
        this.#admit();
        reject(signal.reason);
      };
      setMaxListeners(0, signal);
      signal.addEventListener('abort', giveUp);
      this.#waiting.add(admit);
      this.#admit();
    });
  }

  /** True if this reply lifts the limit. */
  answered(): boolean {
    const wasLimited = this.#isLimited();
    this.#limit += this.#limit < this.#cut.taken + CAREFUL_MARGIN ? CAREFUL_STEP : 1;
    this.#repliesSinceRefusal += 1;
    if (this.#limit >= this.#demand && this.#repliesSinceRefusal >= REPLIES_TO_RECOVER) {
      this.#limit = Number.POSITIVE_INFINITY;
    }
    this.leave();
    return wasLimited && !this.#isLimited();
  }

  /** The server was overloaded, and may have asked for `waitMs` of quiet. True if this sets a limit where none was. */
  refused(turn: number, waitMs = 0): boolean {
    const wasLimited = this.#isLimited();
    this.#heldUntil = Math.max(this.#heldUntil, performance.now() + waitMs);
    this.#repliesSinceRefusal = 0;
    if (turn <= this.#cut.lastTurn) this.#cutTo({ ...this.#cut, taken: this.#cut.taken - 1 });
    else if (this.#completesRefusalBurst(turn)) {
      if (!wasLimited) this.#demand = this.#inFlight + this.#waiting.size + REFUSALS_IN_A_BURST - 1;
      this.#refusedTurns = [];
      this.#cutTo({ lastTurn: this.#lastTurn, taken: this.#inFlight - 1 });
    }
    this.leave();
    return !wasLimited && this.#isLimited();
  }

  /** Ends a turn that says nothing of the server's load. */
  leave(): void {
    this.#inFlight -= 1;
    this.#admit();
  }

  #isLimited(): boolean {
    return Number.isFinite(this.#limit);
  }

  /** Goes by the order of sending, as refusals always come back sooner than replies. */
  #completesRefusalBurst(turn: number): boolean {
    this.#refusedTurns = [...this.#refusedTurns.slice(-REFUSALS_REMEMBERED), turn];
    let [first, last] = [turn, turn];
    while (this.#refusedTurns.includes(first - 1)) first -= 1;
    while (this.#refusedTurns.includes(last + 1)) last += 1;
    return last - first + 1 >= REFUSALS_IN_A_BURST;
  }

  #cutTo(cut: LimitCut): void {
    this.#cut = cut;
    this.#limit = Math.max(1, cut.taken * SHARE_AFTER_CUT);
  }

  #hasRoom(): boolean {
    return this.#inFlight + 1 <= this.#limit && performance.now() >= this.#heldUntil;
  }

  #take(): number {
    this.#inFlight += 1;
    this.#lastTurn += 1;
    return this.#lastTurn;
  }

  #admit(): void {
    clearTimeout(this.#timer);
    this.#demand = Math.max(this.#demand, this.#inFlight + this.#waiting.size);
    for (const admit of this.#waiting) {
      if (!this.#hasRoom()) break;
      this.#waiting.delete(admit);
      admit(this.#take());
    }
    if (this.#waiting.size > 0 && this.#inFlight + 1 <= this.#limit) {
      this.#timer = setTimeout(() => this.#admit(), Math.max(1, this.#heldUntil - performance.now()));
    }
  }
}
