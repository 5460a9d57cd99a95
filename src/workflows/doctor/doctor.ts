// `ahe doctor`: tries everything that a run will need, and reports each failure without stopping at it.

import type { Config } from '../../config/config.js';
import { displayPath } from '../../support/files/files.js';
import { gitVersion } from '../../support/git.js';
import { type CheckOptions, type DoctorCheck, runCheck } from './check.js';
import { checkModels } from './model-checks.js';
import { checkProject } from './project-checks.js';

export interface DoctorReport {
  ok: boolean;
  checks: DoctorCheck[];
}

/** It is given the means to load the config, and not the config, as loading it is one of the checks. */
export async function checkSetup(loadConfig: () => Promise<Config>, options: CheckOptions): Promise<DoctorReport> {
  let config: Config | undefined;
  const checks = [
    await runCheck('git', gitVersion),
    await runCheck('config', async () => {
      config = await loadConfig();
      return config.file ? displayPath(config.file) : 'no ahe.yaml, so flags and defaults apply';
    }),
  ];
  if (config) checks.push(...(await checkProject(config, options)), ...(await checkModels(config, options)));
  return { ok: checks.every(({ status }) => status !== 'failed'), checks };
}
