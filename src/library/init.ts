import { toUserFacingError } from '../support/user-facing-error.js';
import { type InitOptions, type InitReport, init } from '../workflows/init/init.js';
import { SETTING_CHOICES } from '../workflows/project/choices.js';
import { checkOptions, optionsFormat, textSchema } from './call.js';

const agent = { enum: ['ahe', ...SETTING_CHOICES.agentCli] };
const format = optionsFormat({ dir: { type: 'string' }, profile: textSchema, agent, preset: textSchema, ask: {} });

/** `ahe init`: makes a folder a project that `evolve` runs in. */
export async function initApi(options: InitOptions = {}): Promise<InitReport> {
  checkOptions('init', format, options);
  return init(options).catch((error) => Promise.reject(toUserFacingError(error) ?? error));
}
