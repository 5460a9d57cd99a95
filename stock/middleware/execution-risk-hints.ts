// Adds a short warning to a tool result when the command or its output matches a rule. It blocks nothing.
import type { Middleware } from 'ahe/harness';

/** Regular expressions. A rule that has both needs both to match. */
interface Rule {
  command?: string;
  output?: string;
  hint: string;
}

const RULES: Rule[] = [
  {
    command: /\brm +-\w*[rR]|\bgit +(reset +--hard|clean +-\w*f|checkout +(-- +)?\.( |$))/.source,
    hint: 'This discards files. Make sure that everything the task needs, or that you had verified, is still there.',
  },
  {
    command: /\b(pytest|test|check|make)\b.{0,200}(\|\| *(true|:)|\| *(head|tail|tee)\b)/.source,
    hint: 'The exit code here may not be that of the check. Judge by its output.',
  },
  {
    command: /\b(py_compile|(bash|sh) -n|node --check)\b/.source,
    hint: 'This checks syntax only. Run the code on real input too.',
  },
  {
    output: /no tests ran|collected 0 items|Ran 0 tests|No tests? (files )?found/.source,
    hint: 'No test ran, so nothing was verified.',
  },
  {
    output: /timed out and was killed/.source,
    hint: 'The same command will time out again. Run it in the background, or on a smaller input.',
  },
  {
    output: /EADDRINUSE|[Aa]ddress already in use/.source,
    hint: 'An earlier process holds the port, and may be running old code. Find out which before going on.',
  },
  {
    output: /Could not resolve host|Temporary failure in name resolution|Network is unreachable/.source,
    hint: 'There may be no network. Look for what is already installed.',
  },
];

export const defaults = { rules: RULES, extra_rules: [] as Rule[], max_repeats: 1 };
type Params = typeof defaults;

/** Patterns see only this much of each end of a text, which bounds their time. */
const SCANNED_CHARS = 4000;

export function checkParams({ rules, extra_rules, max_repeats }: Params): void {
  if (max_repeats < 1) throw new Error('max_repeats must be 1 or more');
  for (const rule of [...rules, ...extra_rules]) {
    const { hint, command, output, ...unknown } = rule ?? {};
    const isText = Object.values(rule ?? {}).every((value) => typeof value === 'string');
    if (!hint || !(command || output) || !isText || Object.keys(unknown).length > 0)
      throw new Error(
        `a rule is a hint with a command pattern, an output pattern or both, not ${JSON.stringify(rule)}`,
      );
    for (const pattern of [command, output]) new RegExp(pattern ?? '');
  }
}

export default {
  async wrapToolCall(call, next, { state, params }) {
    const result = await next(call);
    const { command } = call.arguments;
    if (typeof command !== 'string') return result;
    state.shown ??= new Map();
    let { content } = result;
    for (const rule of [...params.rules, ...params.extra_rules]) {
      const times = state.shown.get(rule.hint) ?? 0;
      if (times >= params.max_repeats) continue;
      if (!matches(rule.command, command) || !matches(rule.output, result.content)) continue;
      state.shown.set(rule.hint, times + 1);
      content += `\n[Hint: ${rule.hint}]`;
    }
    return { ...result, content };
  },
} satisfies Middleware<{ shown: Map<string, number> }, Params>;

function matches(pattern: string | undefined, text: string): boolean {
  if (!pattern) return true;
  const isLong = text.length > 2 * SCANNED_CHARS;
  return new RegExp(pattern, 'm').test(
    isLong ? `${text.slice(0, SCANNED_CHARS)}\n${text.slice(-SCANNED_CHARS)}` : text,
  );
}
