import type { Context, ToolResult } from 'ahe/harness';

export default async function shell(
  args: { command: string; timeout_sec?: number },
  ctx: Context,
): Promise<ToolResult> {
  const { stdout, stderr, exitCode, timedOut } = await ctx.exec(args.command, { timeoutSec: args.timeout_sec });
  const parts = [stdout.trimEnd(), stderr.trimEnd(), timedOut ? '[timed out]' : `[exit code ${exitCode}]`];
  return { content: parts.filter(Boolean).join('\n'), isError: timedOut || exitCode !== 0 };
}
