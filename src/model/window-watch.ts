import type { CallOptions, ModelSettings } from './model.js';

/** Below this, the estimate is too rough to suspect the server. */
const SMALLEST_SUSPECT_PROMPT = 2000;
const SUSPECT_SHARE = 0.5;

/** Warns, once each, when a prompt outgrows the configured window and when the server seems to cut it. */
export class WindowWatch {
  private readonly warned = new Set<'outgrown' | 'cut'>();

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
    this.warnOnce('outgrown', message, options);
  }

  checkReported(reported: number, sent: number, options: CallOptions): void {
    this.checkSize(reported, options);
    if (sent < SMALLEST_SUSPECT_PROMPT || reported >= sent * SUSPECT_SHARE) return;
    const message =
      `The model server at ${this.address} counted ${reported} input tokens where about ${sent} were sent, ` +
      `so it seems to cut the prompt to a small context window and ${this.settings.name} misses part of it. ` +
      "Raise the server's context length (Ollama: OLLAMA_CONTEXT_LENGTH; llama.cpp: --ctx-size).";
    this.warnOnce('cut', message, options);
  }

  private warnOnce(topic: 'outgrown' | 'cut', message: string, options: CallOptions): void {
    if (!options.onWarning || this.warned.has(topic)) return;
    this.warned.add(topic);
    options.onWarning(message);
  }
}
