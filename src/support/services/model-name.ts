/** Claude Code's way to ask for a window of a million tokens. No server knows a model by it. */
const LONG_WINDOW = /\[1m\]$/i;

/** The name under which the server knows a model. */
export function servedName(name: string): string {
  return name.replace(LONG_WINDOW, '');
}

export function asksForLongWindow(name: string): boolean {
  return LONG_WINDOW.test(name);
}

export function isClaude(name: string): boolean {
  return /claude|^~?anthropic[/.]/i.test(name);
}
