import type { Snapshot } from '../../harness/snapshot.js';
import type { InstalledAgent } from '../../sandbox/sandbox.js';
import { shellQuote } from '../../support/text/text.js';
import type { AgentLaunch, LaunchContext } from './launch.js';

/** Linux allows 128 KiB for one variable, with its name and a closing NUL. */
const MAX_INSTRUCTION_BYTES = 128 * 1024 - 'AHE_INSTRUCTION='.length - 1;
const SEE_THE_FILE =
  'The instruction does not fit in a variable. Read it from the file named by $AHE_INSTRUCTION_FILE.';

export function commandLaunch(
  command: string,
  files: Snapshot,
  context: LaunchContext,
  installed?: InstalledAgent,
): AgentLaunch {
  const { instruction, model, origin, token, task } = context;
  const fits = Buffer.byteLength(instruction) <= MAX_INSTRUCTION_BYTES && !instruction.includes('\0');
  // A user may have no home to write in. The programs are on the PATH all the same.
  const fillHome = installed?.home ? `cp -RPn ${shellQuote(installed.home)}/. "$HOME" 2>/dev/null\n` : '';
  return {
    files,
    inCheckout: context.checkout ? files : undefined,
    script: `${fillHome}exec "\${BASH:-sh}" -c ${shellQuote(command)} "$0" </dev/null`,
    links: new Map(installed?.nodeModules ? [['node_modules', installed.nodeModules]] : []),
    hookEnv: installed?.env,
    env: {
      ...installed?.env,
      AHE_INSTRUCTION: fits ? instruction : SEE_THE_FILE,
      AHE_MODEL: model.name,
      AHE_MCP_SERVERS: JSON.stringify(task.mcpServers),
      ...(task.skillsDir && { AHE_SKILLS_DIR: task.skillsDir }),
      OPENAI_BASE_URL: `${origin}/v1`,
      OPENAI_API_KEY: token,
      // Anthropic's clients add the /v1 themselves.
      ANTHROPIC_BASE_URL: origin,
      ANTHROPIC_API_KEY: token,
      // So do Google's.
      GOOGLE_GEMINI_BASE_URL: origin,
      GEMINI_API_KEY: token,
    },
  };
}
