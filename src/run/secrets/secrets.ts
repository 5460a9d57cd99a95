// Keeps a harness's secrets out of a run's record, and gives a trial only those that ahe.yaml lets through. The other
// files keep them out of commits and of the text of a pull request.

import type { Config } from '../../config/config.js';
import { isMaskable, masksOf } from '../../harness/secrets/masks.js';
import { hideSecrets, isSameSite, placeholderSitesIn, restoreSecrets } from '../../harness/secrets/secrets.js';
import { refuseModelKeys, type Snapshot } from '../../harness/snapshot.js';
import { InputError } from '../../support/errors.js';
import type { Emit } from '../../support/events.js';
import { type HarnessSecret, redact } from '../../support/secrets.js';
import { count, didYouMean, listSome } from '../../support/text/text.js';
import { layoutOfRun } from '../inputs.js';
import type { Run } from '../run.js';

const MAX_NAMES_SHOWN = 20;

export type SecretSettings = Pick<Config, 'secrets' | 'harnessSecrets' | 'pass_secrets' | 'plain_values'>;

const isPassed = (config: SecretSettings, { name }: HarnessSecret) => config.pass_secrets?.includes(name) ?? false;
const isPlain = (config: SecretSettings, { name }: HarnessSecret) => config.plain_values?.includes(name) ?? false;

const masksFor = (config: SecretSettings, secret: HarnessSecret) =>
  isPlain(config, secret) ? [] : masksOf(secret, isPassed(config, secret));

/** What harnesses have added to the config's `secrets`, the longest first. */
export function harnessMasksOf(config: SecretSettings): string[] {
  const masks = new Set(config.harnessSecrets.flatMap((secret) => masksFor(config, secret)));
  return config.secrets.filter((secret) => masks.has(secret));
}

/** The config's other secrets, which are the model keys and the webhook. */
export function configSecretsOf(config: SecretSettings): string[] {
  const masks = harnessMasksOf(config);
  return config.secrets.filter((secret) => !masks.includes(secret));
}

/** A harness as it was saved in `dir`, with placeholders for its secrets. From here on, those are masked. */
export function hideHarnessSecrets(config: SecretSettings, saved: Snapshot, dir: string): Snapshot {
  refuseModelKeys(saved, configSecretsOf(config), dir);
  const { files, secrets } = hideSecrets(saved, nonPlainSecretsOf(config));
  for (const secret of secrets) registerSecret(config, secret);
  const plain = secrets.filter((secret) => isPlain(config, secret));
  return restoreSecrets(files, plain);
}

function nonPlainSecretsOf(config: SecretSettings): HarnessSecret[] {
  return config.harnessSecrets.filter((secret) => !isPlain(config, secret));
}

function registerSecret(config: SecretSettings, secret: HarnessSecret): void {
  const { name, file, value } = secret;
  if (isPassed(config, secret) && !isPlain(config, secret) && !isMaskable(value)) {
    throw new InputError(
      `ahe.yaml has ${name} under pass_secrets, but its value in ${file} is too short to be masked in a record. ` +
        'Give it 6 characters or more, or if it is no secret, move its name to plain_values.',
    );
  }
  config.harnessSecrets.push(secret);
  config.secrets.push(...masksFor(config, secret).filter((mask) => !config.secrets.includes(mask)));
  // A mask that is part of a longer one would otherwise leave the rest of that showing.
  config.secrets.sort((a, b) => b.length - a.length);
}

/**
 * What a trial gets of a harness: the values that ahe.yaml names, and placeholders for the user's other secrets.
 * A value that a change wrote is none of the user's, and stays.
 */
export function withPassedSecrets(config: SecretSettings, stored: Snapshot): Snapshot {
  if (config.harnessSecrets.length === 0) return stored;
  const theirs = nonPlainSecretsOf(config);
  // An earlier release stored harnesses with their secrets.
  const { files, secrets } = hideSecrets(stored, theirs);
  const isTheirs = ({ file, placeholder }: HarnessSecret) =>
    theirs.some((secret) => secret.file === file && secret.placeholder === placeholder);
  return restoreSecrets(files, [
    ...config.harnessSecrets.filter((secret) => isPassed(config, secret)),
    ...secrets.filter((secret) => !isTheirs(secret) || isPassed(config, secret)),
  ]);
}

/** Checks the secrets before a run pays for anything, and warns of those that the agent will not get. */
export async function prepareSecrets(
  { config, emit }: { config: SecretSettings; emit: Emit },
  run: Run,
): Promise<void> {
  if (run.state.head || run.state.pruning) await rereadSecretsOfRun(config, run);
  const record = JSON.stringify([run.state.inputs, run.state.workspace]);
  const clash = config.harnessSecrets.find((secret) => redact(record, masksFor(config, secret)) !== record);
  if (clash) {
    throw new InputError(
      `The value of ${clash.name} in ${clash.file} is also in a task's name or the run's settings, where it cannot be ` +
        'masked. Change it, or if it is no secret, name it under plain_values in ahe.yaml.',
    );
  }
  const message = withheldWarning(config);
  if (message) emit({ type: 'warning', code: 'secrets_withheld', message });
}

/** A run that goes on from its stored harnesses has yet to read the values, which may have been rotated. */
async function rereadSecretsOfRun(config: SecretSettings, run: Run): Promise<void> {
  const seed = await run.harnesses.get(run.state.seed);
  const saved = await layoutOfRun(run)
    .read(run.userWorkspace, { known: seed.keys(), hide: (files) => files })
    .catch((error) => (error instanceof InputError ? new Map<string, Buffer>() : Promise.reject(error)));
  const ofSeed = hideSecrets(seed);
  const places = placeholderSitesIn(ofSeed.files);
  const own = configSecretsOf(config);
  for (const secret of [...hideSecrets(saved).secrets, ...ofSeed.secrets]) {
    const isOfSeed = places.some((place) => isSameSite(place, secret));
    if (isOfSeed && !own.some((key) => secret.value.includes(key))) registerSecret(config, secret);
  }
  const lost = places.find(
    (place) =>
      config.pass_secrets?.some((name) => place.placeholder.includes(`-${name.replace(/\W/g, '_')}-`)) &&
      !config.harnessSecrets.some((secret) => isSameSite(secret, place)),
  );
  if (!lost) return;
  throw new InputError(
    `The run ${run.name} passes a secret to its trials that ${lost.file} no longer has in the same place ` +
      `(${lost.placeholder}). Put it back as it was, with any value, or start a new run.`,
  );
}

/** One message on all that a trial goes without, or nothing if it has everything. */
export function withheldWarning(config: SecretSettings): string | undefined {
  const { harnessSecrets, pass_secrets: passed = [], plain_values: plain = [] } = config;
  const withheld = nonPlainSecretsOf(config).filter((secret) => !isPassed(config, secret));
  const labels = [...new Set(withheld.map(({ name, file }) => `${name} (${file})`))];
  const names = harnessSecrets.map(({ name }) => name);
  const unknown = [...passed, ...plain].filter((name) => !names.includes(name));
  const example = `[${withheld[0]?.name}]`;
  const sentences = [
    labels.length > 0 &&
      `The agent gets placeholders for ${count(labels.length, 'value')} that may be secret: ${listSome(labels, MAX_NAMES_SHOWN)}. ` +
        `If it needs one, name it in ahe.yaml, as in \`pass_secrets: ${example}\`, or under \`plain_values\` if it is no secret.`,
    ...unknown.map(
      (name) => `ahe.yaml names ${name}, but the harness has no such secret. ${didYouMean(name, names) ?? ''}`,
    ),
  ];
  return sentences.filter(Boolean).join(' ').trim() || undefined;
}

/** A secret's value is no part of a harness, so a comparison cannot show what changing one does. */
export function differingSecretsWarning(config: SecretSettings): string | undefined {
  const secrets = nonPlainSecretsOf(config);
  const differing = secrets.filter((one) =>
    secrets.some((other) => isSameSite(one, other) && one.value !== other.value),
  );
  if (differing.length === 0) return undefined;
  return (
    `The harnesses differ in ${listSome([...new Set(differing.map(({ name }) => name))])}, and a value that may be ` +
    'secret is not compared. If it is no secret, name it under plain_values in ahe.yaml.'
  );
}
