// Asks for a different approach when one file is edited again and again, or one call keeps failing.
import type { Middleware, ToolCall } from 'ahe/harness';

export const defaults = { max_edits_per_file: 5, max_repeated_failures: 3 };
type Params = typeof defaults;

interface State {
  edits: Map<string, number>;
  failures: Map<string, number>;
  warnings: Set<string>;
}

/** Reading a far longer one would use up a hook's CPU time. */
const LONGEST_SCRIPT = 30_000;
const EDITING_TOOL = /write|edit|replace|patch|create|insert|append/i;
const EDITING_COMMAND = /^(sudo )?(tee|patch|(sed|perl)( \S+)* (-[a-zA-Z]*i|--in-place)\S*) /;

export function checkParams(params: Params): void {
  for (const [name, value] of Object.entries(params)) if (value < 2) throw new Error(`${name} must be 2 or more`);
}

export default {
  async wrapToolCall(call, next, { state, params, workdir }) {
    const result = await next(call);
    state.edits ??= new Map();
    state.failures ??= new Map();
    state.warnings ??= new Set();
    const { command } = call.arguments;
    const isShell = typeof command === 'string' && !EDITING_TOOL.test(call.name);
    const attempt = isShell ? command.trim() : `${call.name} ${JSON.stringify(call.arguments)}`;

    if (!result.isError) state.failures.delete(attempt);
    else if (reaches(params.max_repeated_failures, state.failures, attempt))
      state.warnings.add(
        `This has failed ${params.max_repeated_failures} times: ${attempt.slice(0, 200).toWellFormed()}`,
      );

    // A command that edits and then fails its tests has still edited.
    const paths = isShell ? shellTargets(command) : result.isError ? [] : toolTargets(call);
    for (const file of new Set(paths.map((path) => path.replace(`${workdir}/`, '').replace(/^(\.\/)+/, '')))) {
      if (!result.isError) state.failures.clear(); // After an edit, trying again is no loop.
      if (reaches(params.max_edits_per_file, state.edits, file))
        state.warnings.add(`You have edited ${file} ${params.max_edits_per_file} times.`);
    }
    return result;
  },

  beforeModel({ state }) {
    if (!state.warnings?.size) return;
    const warnings = [...state.warnings].join('\n');
    state.warnings.clear();
    return {
      message: `${warnings}\nIf you are not getting closer, step back: reread the task and the errors, question what you assumed, and take a different approach.`,
    };
  },
} satisfies Middleware<State, Params>;

/** Counts one more. The count starts again at the limit, so that warnings stay rare. */
function reaches(limit: number, counts: Map<string, number>, key: string): boolean {
  const count = (counts.get(key) ?? 0) + 1;
  counts.set(key, count < limit ? count : 0);
  return count >= limit;
}

function toolTargets({ name, arguments: args }: ToolCall): string[] {
  const path = args.path ?? args.file_path;
  return typeof path === 'string' && EDITING_TOOL.test(name) && args.command !== 'view' ? [path] : [];
}

/** The files that a script writes through redirects, tee, patch or sed -i. */
function shellTargets(script: string): string[] {
  return script
    .slice(0, LONGEST_SCRIPT)
    .replace(/(?<!<)<<-? *['"]?(\w+)['"]?(.*)\n[\s\S]*?(^\t*\1$|(?![\s\S]))/gm, '$2')
    .replace(/'[^']*'|"(?:\\[\s\S]|[^"\\])*"/g, (quoted) => quoted.slice(1, -1).replace(/[\s<>|&;]/g, '_'))
    .split(/[|&;\n]/)
    .flatMap((part) => {
      const words = part.split(/\d?[<>]/)[0]?.trim() ?? '';
      const redirects = [...part.matchAll(/(?<!2>?)> *([^\s>)]+)/g)].map(([, path = '']) => path);
      return EDITING_COMMAND.test(words) ? [...redirects, ...words.split(' ').slice(-1)] : redirects;
    })
    .filter((path) => !/^(-|\$|\/dev\/)|\.log$/.test(path));
}
