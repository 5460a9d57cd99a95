import type { HarnessTool } from '../../harness/load/bindings.js';
import type { AgentTool } from './tools.js';

const RUN_BASH = `"\${BASH:-sh}" "$AHE_WORKSPACE/$AHE_TOOL"`;
const RUN_PYTHON = 'python3 -B "$AHE_WORKSPACE/$AHE_TOOL"';
const CALL_FUNCTION = `python3 -B -c '
import json, os, runpy, sys
file = os.path.join(os.environ["AHE_WORKSPACE"], os.environ["AHE_TOOL"])
sys.path[:1] = [os.path.dirname(file), os.environ["AHE_WORKSPACE"]]
result = runpy.run_path(file)[os.environ["AHE_FUNCTION"]](**json.load(sys.stdin))
if result is not None: print(result if isinstance(result, str) else json.dumps(result, default=str))'`;

/** A `.py` or `.sh` tool. It runs in the sandbox, reads its arguments as JSON, and prints its result. */
export function scriptTool(tool: HarnessTool): AgentTool {
  const { name, description, inputSchema, readOnly, origin, file, params, timeoutSec } = tool;
  const [exported] = tool.exports;
  const command = file.endsWith('.sh') ? RUN_BASH : exported ? CALL_FUNCTION : RUN_PYTHON;
  const env = { AHE_TOOL: file, AHE_PARAMS: JSON.stringify(params), ...(exported && { AHE_FUNCTION: exported }) };
  return {
    ...{ name, description, inputSchema, readOnly, origin },
    script: file,
    async run(args, ctx) {
      const stdin = `${JSON.stringify(args)}\n`;
      const { stdout, stderr, exitCode, timedOut } = await ctx.exec(command, { env, stdin, timeoutSec });
      if (exitCode === 0) {
        if (stderr) ctx.log(`${name}: ${stderr.trimEnd().slice(-2000)}`);
        return { content: stdout.trimEnd(), isError: false };
      }
      // The analysis finds a timeout by these words, as it does for every agent's tools.
      const ending = timedOut ? `${name} timed out and was killed` : `${name} exited with code ${exitCode}`;
      return { content: [stdout.trimEnd(), stderr.trimEnd(), `[${ending}]`].filter(Boolean).join('\n'), isError: true };
    },
  };
}
