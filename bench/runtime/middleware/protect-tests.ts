// Refuses a command that would change the tests, and takes colour codes out of every result.
import type { Middleware } from 'ahe/harness';

const CHANGES_TESTS = /(\brm\b|\bmv\b|\bsed +-i|>)[^|;&]*\btests?\//;
const COLOUR = new RegExp(`${String.fromCharCode(27)}\\[[0-9;]*m`, 'g');

export default {
  async wrapToolCall(call, next) {
    if (CHANGES_TESTS.test(String(call.arguments.command)))
      return { content: 'Leave the tests as they are, and fix the code.', isError: true };
    const result = await next(call);
    return { ...result, content: result.content.replace(COLOUR, '') };
  },
} satisfies Middleware;
