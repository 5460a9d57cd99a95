// The package's entry point. Nothing here prints or exits: results are returned, and failures are thrown.

import path from 'node:path';
import { loadConfig } from '../config/config.js';
import { configFormat, withAbsolutePaths } from '../config/file.js';
import type { ConfigFile } from '../config/schema.js';
import { evolve as evolveSession } from '../evolution/evolve.js';
import { type RunVerification, rejudge } from '../evolution/rejudge.js';
import type { RunSummary } from '../evolution/summary.js';
import { requireRun } from '../run/run.js';
import type { AheEvent } from '../support/events.js';

export { type AuditOptions, type AuditReport, audit, type ComponentReport, type Finding } from '../audit/audit.js';
export { type ValidateOptions, type ValidationReport, validate } from '../audit/validate.js';
export type { Component } from '../harness/components.js';
export type { Change, Manifest } from '../harness/manifest.js';
export { type Claims, type DraftOptions, type DraftReport, draftManifest } from '../manifests/draft.js';
export { type VerifyOptions, type VerifyReport, verifyManifests } from '../manifests/verify.js';
export { type InitOptions, type InitReport, init } from '../project/init.js';
export { InfrastructureError, InputError } from '../support/errors.js';
export type { AheEvent, ConfigFile, RunSummary, RunVerification };

export interface EvolveOptions {
  /** The project's folder, where `ahe.yaml` and `.env` are read. The default is the current one. */
  dir?: string;
  /** Keys of `ahe.yaml`, which beat the file's. Paths are relative to `dir`. */
  config?: Omit<ConfigFile, 'extends'>;
  run?: string;
  /** The default is true. */
  adopt?: boolean;
  /** Puts the kept changes on a new git branch of this name, and leaves the work tree alone. */
  branch?: string;
  skipCheck?: boolean;
  onEvent?(event: AheEvent): void;
  /** Aborting throws the signal's reason, and leaves the run ready to resume. */
  signal?: AbortSignal;
}

export async function evolve(options: EvolveOptions = {}): Promise<RunSummary> {
  const {
    dir = '.',
    run: runName,
    adopt = true,
    branch,
    skipCheck,
    onEvent = () => {},
    signal = new AbortController().signal,
  } = options;
  const cwd = path.resolve(dir);
  const { iterations, budget, ...flags } = withAbsolutePaths(configFormat.parse(options.config ?? {}, 'config'), cwd);
  const config = await loadConfig({ cwd, flags, env: process.env });
  return evolveSession(
    { config, emit: onEvent, signal },
    { runName, iterations, budget, branch, shouldAdopt: adopt, shouldCheck: !skipCheck },
  );
}

/** Works out the verdicts of the `evolve` run in `dir` again, from its stored trials. */
export async function verifyRun(dir: string): Promise<RunVerification> {
  return rejudge(await requireRun(path.dirname(path.resolve(dir)), path.basename(path.resolve(dir))));
}
