export const MEMORY_MB = 256;
/** Stock code takes over a second on the largest files and commands, and a slow machine must not fail the trial. */
export const CPU_SECONDS = { workspace: 3, stock: 10 };
/** QuickJS cannot interrupt some of its builtins, so past this workspace code is stopped from outside. */
export const MAX_ENTRY_SECONDS = 10;
export const MAX_CALLS = 256;
export const TOO_MANY_CALLS = `started over ${MAX_CALLS} calls at once`;

export function cpuLimitMessage(cpuSeconds: number): string {
  return `used over ${cpuSeconds} s of CPU, and seems to loop without end`;
}

/** With its memory gone, QuickJS may be unable to make the error that says so. */
export function explainCrash(message: string, isMemoryFull: boolean): string {
  return isMemoryFull || /out of memory/.test(message) ? `ran out of memory (the limit is ${MEMORY_MB} MB)` : message;
}
