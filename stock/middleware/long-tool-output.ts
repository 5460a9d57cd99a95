// Keeps the head and tail of a long tool result, and saves the whole to a file in the sandbox.
import type { Middleware, RunContext } from 'ahe/harness';

export const defaults = { max_output_chars: 10_000, skip_tools: [] as string[] };
type Params = typeof defaults;

const ROOM_FOR_NOTE = 300;

export function checkParams({ max_output_chars, skip_tools }: Params): void {
  if (max_output_chars < 500) throw new Error('max_output_chars must be 500 or more');
  if (skip_tools.some((name) => typeof name !== 'string')) throw new Error('skip_tools must be names of tools');
}

export default {
  async wrapToolCall(call, next, ctx) {
    const { max_output_chars, skip_tools } = ctx.params;
    const result = await next(call);
    const { content } = result;
    if (content.length <= max_output_chars || skip_tools.includes(call.name)) return result;

    // Each end gives up a part line, unless it is a long one, and any half of a character.
    const half = Math.floor((max_output_chars - ROOM_FOR_NOTE) / 2);
    const head = content.slice(0, half).replace(/\n[^\n]{0,80}$|[\uD800-\uDBFF]$/, '');
    const tail = content.slice(-half).replace(/^[^\n]{0,80}\n(?!$)|^[\uDC00-\uDFFF]/, '');
    const file = await save(content, ctx);
    const advice = file ? `The whole output is in ${file}: search it, or read a part.` : 'Ask for a smaller part.';
    const lost = content.length - head.length - tail.length;
    const note = `[${lost} characters left out after line ${head.split('\n').length}. ${advice}]`;
    return { ...result, content: `${head}\n${note}\n${tail}` };
  },
} satisfies Middleware<object, Params>;

async function save(content: string, ctx: RunContext): Promise<string | undefined> {
  try {
    const { stdout, exitCode } = await ctx.exec('file=$(mktemp) && cat >"$file" && echo "$file"', { stdin: content });
    return exitCode === 0 ? stdout.trim() : undefined;
  } catch {
    return undefined; // This agent has no sandbox.
  }
}
