// Asks once, at the end, about uncommitted edits that drop an assertion or skip a test.
import type { Middleware } from 'ahe/harness';

export const defaults = { most_lines: 10 };

const DROPPED_CHECK = /^-\s*(await )?(self\.)?(assert|expect\()/;
const ADDED_SKIP = /^\+.*(\b(it|test|describe)\.(skip|only)\b|@(pytest\.mark|unittest)\.(skip|xfail))/;

export default {
  async beforeFinish(_reply, ctx) {
    if (ctx.state.asked || ctx.remaining.steps < 2) return;
    const lines = (await ctx.exec('git diff HEAD --no-color --unified=0')).stdout.split('\n');
    const added = new Set(lines.filter((line) => line.startsWith('+')).map((line) => line.slice(1).trim()));
    const isDropped = (line: string) => DROPPED_CHECK.test(line) && !added.has(line.slice(1).trim());
    const suspect = lines.filter((line) => isDropped(line) || ADDED_SKIP.test(line));
    if (suspect.length === 0) return;
    ctx.state.asked = true;
    const shown = suspect.slice(0, ctx.params.most_lines).join('\n');
    return {
      message: `These edits may weaken the tests:\n${shown}\nUndo any of yours, or say why the test was wrong.`,
    };
  },
} satisfies Middleware<{ asked: boolean }, typeof defaults>;
