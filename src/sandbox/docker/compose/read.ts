import { existsSync } from 'node:fs';
import path from 'node:path';
import { readDocument } from '../../../support/files/document.js';
import { isRecord } from '../../../support/formats/schema.js';
import { parseYaml } from '../../../support/formats/yaml.js';
import { oneLine } from '../../../support/text/text.js';
import type { Environment } from '../../environment.js';
import { hasDockerfile, IMAGE_PATHS } from '../../image-sandbox.js';
import { imageTag } from '../image/image.js';
import { AllowedHostFiles } from './allowed-files.js';
import type { ComposeCli } from './cli.js';
import { type ComposeModel, HOST_LOGS, MAIN_SERVICE } from './model.js';
import { unsafeSettingsOf } from './unsafe-settings.js';

const READ_TIMEOUT_MS = 120_000;

/** There is a model only when there is no fault. */
export interface ReadResult {
  model?: ComposeModel;
  faults: string[];
}

/** Has Compose lay the task's file over a base for `main`, as Harbor does, and checks the result. */
export async function readModel(cli: ComposeCli, environment: Environment, file: string): Promise<ReadResult> {
  const { contextDir, compose } = environment;
  const envFiles = [path.join(contextDir, '.env')].filter(existsSync);
  const early = faultsBeforeReading(parseYaml(await readDocument(file), file), envFiles, contextDir);
  if (early.length > 0) return { faults: early };
  const build = !environment.image && hasDockerfile(environment) ? { context: contextDir } : undefined;
  const base = { services: { [MAIN_SERVICE]: { image: environment.image ?? imageTag(environment), build } } };
  const variables = { ...compose?.variables, ...harborVariables(environment) };
  const { ok, stdout, log } = await cli.merge(base, file, envFiles, variables, AbortSignal.timeout(READ_TIMEOUT_MS));
  if (!ok) return { faults: [`Compose cannot read it: ${oneLine(log.replace(/^time=.*level=warn.*$/gm, ''), 500)}`] };
  const model: ComposeModel = JSON.parse(stdout.split('$$').join('$'));
  const faults = unsafeSettingsOf(model, environment);
  const main = model.services[MAIN_SERVICE];
  if (!main?.build && (main?.image ?? imageTag(environment)) === imageTag(environment)) {
    if (!environment.image) faults.push(`service ${MAIN_SERVICE} has no image, and there is no Dockerfile`);
  }
  return faults.length > 0 ? { faults } : { model, faults };
}

function harborVariables(environment: Environment): Record<string, string> {
  const logs = Object.entries({ AGENT_LOGS: 'agent', VERIFIER_LOGS: 'verifier', ARTIFACTS: 'artifacts' });
  return {
    CONTEXT_DIR: environment.contextDir,
    MAIN_IMAGE_NAME: imageTag(environment),
    PREBUILT_IMAGE_NAME: environment.image ?? imageTag(environment),
    // To Compose, 0 is no limit.
    CPUS: String(environment.cpus ?? 0),
    MEMORY: `${Math.round(environment.memoryMb ?? 0)}M`,
    NETWORK_MODE: 'bridge',
    TEST_DIR: IMAGE_PATHS.tests,
    ...Object.fromEntries(logs.map(([name, folder]) => [`HOST_${name}_PATH`, `${HOST_LOGS}/${folder}`])),
    ...Object.fromEntries(logs.map(([name, folder]) => [`ENV_${name}_PATH`, `${IMAGE_PATHS.logs}/${folder}`])),
  };
}

/** These keys make Compose read other files, and leave no trace of that in what it prints. */
function faultsBeforeReading(document: unknown, envFiles: string[], contextDir: string): string[] {
  if (!isRecord(document)) return [];
  const folder = new AllowedHostFiles(contextDir);
  const check = (subject: string, written: string): string[] => {
    const name = written.replace(/^\$(\{CONTEXT_DIR\}|CONTEXT_DIR\b)/, '.');
    const fault = /^~|\$/.test(name) ? 'not a plain path' : folder.fault(path.resolve(contextDir, name));
    return fault ? [`${subject} ${written}, which is ${fault}`] : [];
  };
  const faults = envFiles.flatMap(() => check('it takes variables from', '.env'));
  if ('include' in document) faults.push('it has include');
  for (const [name, service] of Object.entries(isRecord(document.services) ? document.services : {})) {
    if (!isRecord(service)) continue;
    if (isRecord(service.extends) && 'file' in service.extends) faults.push(`service ${name} has extends.file`);
    if ('label_file' in service) faults.push(`service ${name} has label_file`);
    for (const entry of [service.env_file ?? []].flat()) {
      faults.push(...check(`service ${name} has the env_file`, String(isRecord(entry) ? entry.path : entry)));
    }
  }
  return faults;
}
