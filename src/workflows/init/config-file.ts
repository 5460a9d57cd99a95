import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { type Agent, protocolOf } from '../../config/agent.js';
import type { Config } from '../../config/config.js';
import { MINED_TASKS } from '../../config/project.js';
import { PROFILE_NAMES, type Profile } from '../../harness/profiles/profiles.js';
import { readAsset } from '../../support/assets.js';
import { readTextIfPresent, writeAtomically } from '../../support/files/files.js';
import { encodeEdited } from '../../support/text/edited-text.js';
import { substitute } from '../../support/text/text.js';
import type { FileAdder } from './file-adder.js';

const OPENAI_KEY_ADVICE = '# The key comes from OPENAI_API_KEY, in the environment or in .env.';
const USUAL_KEY_ADVICE =
  `${OPENAI_KEY_ADVICE}\n# For Anthropic, set ANTHROPIC_API_KEY, and \`api: anthropic\` in place of base_url.\n` +
  '# For Google, set GEMINI_API_KEY, and `api: gemini` in place of base_url.';
/** By the one protocol that the agent speaks. */
const KEY_ADVICE: Record<string, string> = {
  anthropic:
    '# The key comes from ANTHROPIC_API_KEY, in the environment or in .env.\n' +
    '# For another server, set ANTHROPIC_BASE_URL too, or base_url with `api: anthropic` and LLM_API_KEY.',
  gemini:
    '# The key comes from GEMINI_API_KEY, in the environment or in .env. A Google login does not work here.\n' +
    "# For another server that speaks Gemini's protocol, set GOOGLE_GEMINI_BASE_URL too, or base_url with LLM_API_KEY.",
  chat: `${OPENAI_KEY_ADVICE}\n# Another server must speak the Chat Completions API.`,
  responses: `${OPENAI_KEY_ADVICE}\n# Another server must speak the Responses API.`,
};

export interface ConfigFileRequest {
  dir: string;
  config: Config;
  agent: Agent;
  profile: Profile;
  /** What `--profile` gave, which may be a file. */
  givenProfile?: string;
  isRepository: boolean;
  /** From `readMiningOnlyConfig`. */
  miningOnlyText?: string;
}

/** The text of an ahe.yaml that `ahe tasks mine` began, and that says nothing yet of a harness. */
export async function readMiningOnlyConfig({ file, mine }: Config): Promise<string | undefined> {
  const text = file && mine ? await readTextIfPresent(file) : undefined;
  return text && !/^(workspace|agent|profile|extends):|^\{/m.test(text) ? text : undefined;
}

/** Writes `ahe.yaml` if there is none, or adds the harness to one that `ahe tasks mine` began. */
export async function writeConfigFile(request: ConfigFileRequest, { created, addText }: FileAdder): Promise<void> {
  const { dir, config, agent, profile, givenProfile, isRepository, miningOnlyText } = request;
  const isBuiltIn = PROFILE_NAMES.some((name) => name === (givenProfile ?? profile.name));
  const profileValue = isBuiltIn ? profile.name : JSON.stringify(path.relative(dir, givenProfile ?? ''));
  const values: Record<string, string> = {
    workspace: path.relative(dir, config.workspace) || '.',
    kind: agent.name === 'ahe' ? `profile: ${profileValue}` : `agent: ${agent.name}`,
    dataset: isRepository ? `${MINED_TASKS}  # \`ahe tasks mine\` writes them` : 'datasets/starter',
    key: KEY_ADVICE[protocolOf(agent) ?? ''] ?? USUAL_KEY_ADVICE,
  };
  if (miningOnlyText && config.file) {
    const text = `${miningOnlyText.replace(/\n?$/, '\n')}workspace: ${values.workspace}\n${values.kind}\n`;
    await writeAtomically(config.file, encodeEdited(text, await readFile(config.file)));
    created.push('ahe.yaml');
  }
  await addText(
    path.join(dir, 'ahe.yaml'),
    substitute(readAsset('templates/init/ahe.yaml'), (name) => values[name]),
  );
}
