import { newWarningFilter, type WarningCode } from '../../support/warning.js';
import { type CallOptions, type ModelSettings, TruncatedPromptError } from '../model.js';

/** Below this, the estimate is too rough to suspect the server. */
const SMALLEST_SUSPECT_PROMPT = 2000;
/** A lower count, unless it is a round one, is no window's size: it is a server's stand-in for a count. */
const SMALLEST_WINDOW = 1024;
const ROUND_WINDOWS = [256, 512];
const SUSPECT_SHARE = 0.5;
/** A smaller shortfall is suspect too once prompts have grown this much and the count has not. */
const AT_CEILING = { share: 0.75, growth: 1.25 };
/** A shortfall smaller still is suspect if the count is a power of two, or has not moved at all. */
const FULL_WINDOW_SHARE = 0.9;
/** A server may keep a few tokens of its window back. */
const WINDOW_SLACK = 8;
/** Long enough to raise a count by more than the slack. */
const PADDING_MESSAGE = 'This message only measures the context window. Reply with OK and nothing else. '.repeat(3);

interface Counts {
  counted: number;
  sent: number;
}

/** Sends the same request again for its count, with one more message if there is an `addition`. */
type ResendForCount = (addition?: string) => Promise<number | undefined>;

/** Warns when a prompt outgrows the configured window, and tells from a server's counts that it has cut one. */
export class TruncationDetector {
  private readonly isNew = newWarningFilter();
  /** The highest count so far, and the smallest prompt that got it. */
  private highest = { counted: 0, sent: 0 };
  /** Whether the server leaves out of its count what it had cached. Unknown until a count is suspect. */
  private skipsCached?: boolean;
  /** The count of the last prompt that was cut. */
  private truncatedAt?: number;

  constructor(
    private readonly settings: Pick<ModelSettings, 'name' | 'contextTokens'>,
    private readonly address: string,
  ) {}

  checkSize(tokens: number, options: CallOptions): void {
    const { name, contextTokens } = this.settings;
    if (contextTokens === undefined || tokens <= contextTokens) return;
    const message =
      `A request to ${name} has about ${tokens} tokens, more than model.context_tokens (${contextTokens}). ` +
      'The server may refuse it or cut it. Shorten the history, or raise the setting if the window is larger.';
    this.warnOnce('context_exceeded', message, options);
  }

  /** Throws if the model read only part of the prompt. */
  async throwIfTruncated({ counted, sent }: Counts, resend: ResendForCount, options: CallOptions): Promise<void> {
    this.checkSize(counted, options);
    if (!(await this.wasTruncated({ counted, sent }, resend))) return;
    this.truncatedAt = counted;
    const message =
      `The model server at ${this.address} counted ${counted} input tokens where about ${sent} were sent, ` +
      `so it cut the prompt to a small context window and ${this.settings.name} missed part of it. ` +
      "Raise the server's context length (Ollama: OLLAMA_CONTEXT_LENGTH; llama.cpp: --ctx-size).";
    this.warnOnce('prompt_cut', message, options);
    throw new TruncatedPromptError(message);
  }

  isSuspect(counted: number, sent: number): boolean {
    const { isShort, isRound, isStuck } = this.signsOfTruncation({ counted, sent });
    return isShort || isRound || isStuck;
  }

  private async wasTruncated({ counted, sent }: Counts, resend: ResendForCount): Promise<boolean> {
    const { isShort, isRound, isStuck } = this.signsOfTruncation({ counted, sent });
    if (counted > this.highest.counted && sent > 0) this.highest = { counted, sent };
    if (!isShort && !isRound && !isStuck) return false;
    const needsResend = isShort ? this.skipsCached === undefined : !this.skipsCached && counted !== this.truncatedAt;
    // The lesser signs may be chance. They are, if the count grows with the prompt.
    const again = needsResend ? await resend(isShort ? undefined : PADDING_MESSAGE) : undefined;
    if (again !== undefined) {
      this.skipsCached ??= again < counted * SUSPECT_SHARE;
      if (again > this.highest.counted) this.highest = { counted: again, sent };
      if (!isShort && again > counted + WINDOW_SLACK) return false;
    }
    // Such a server may cut too, and then only a count that fills a window shows it.
    return isRound || !this.skipsCached;
  }

  private signsOfTruncation({ counted, sent }: Counts) {
    const { highest } = this;
    const mayBeWindow = counted >= SMALLEST_WINDOW - WINDOW_SLACK || ROUND_WINDOWS.includes(counted);
    // A window that has held this many tokens is not the cause: some text takes very few.
    const mayBeCut = mayBeWindow && sent >= SMALLEST_SUSPECT_PROMPT && sent > highest.counted;
    const isAtCeiling = counted <= highest.counted && sent >= highest.sent * AT_CEILING.growth;
    const mayBeFull = mayBeCut && counted < sent * FULL_WINDOW_SHARE && counted + WINDOW_SLACK >= highest.counted;
    return {
      isShort: mayBeCut && counted < sent * (isAtCeiling ? AT_CEILING.share : SUSPECT_SHARE),
      isRound: mayBeFull && 2 ** Math.ceil(Math.log2(counted)) - counted <= WINDOW_SLACK,
      isStuck: mayBeFull && counted === highest.counted && sent > highest.sent + WINDOW_SLACK,
    };
  }

  private warnOnce(code: WarningCode, message: string, options: CallOptions): void {
    const warning = { code, subject: this.settings.name, message };
    if (options.onWarning && this.isNew(warning)) options.onWarning(warning);
  }
}
