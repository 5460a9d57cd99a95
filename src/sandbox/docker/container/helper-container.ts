import type Docker from 'dockerode';
import { unlessAborted } from '../../../support/async/waiting.js';
import { currentOwner } from '../../../support/process-owner.js';
import { oneLine } from '../../../support/text/text.js';
import { newSandboxName } from '../../image-sandbox.js';
import { SandboxError } from '../../sandbox.js';
import { withEngineTimeout } from '../engine/engine.js';
import { OWNER_LABEL, removeContainer, TASK_LABEL } from './container.js';

/** For a step that moves a whole bundle. */
export const TRANSFER_TIMEOUT_MS = 1_800_000;

export interface HelperCommand {
  /** Completes "Docker could not". */
  purpose: string;
  /** Completes "container of", should it be left behind. */
  label: string;
  image: string;
  command: string[];
  mounts?: Docker.MountConfig;
  /** What it may do beyond an ordinary container. */
  privileges?: Docker.HostConfig;
}

/** Runs one of ahe's own commands, which has to succeed, with no network. The caller removes the container. */
export async function runHelperContainer(
  docker: Docker,
  helper: HelperCommand,
  signal: AbortSignal,
): Promise<Docker.Container> {
  const name = newSandboxName();
  const container = docker.getContainer(name);
  try {
    await withEngineTimeout(() =>
      docker.createContainer({
        name,
        Image: helper.image,
        Entrypoint: helper.command,
        User: '0',
        // With a terminal, the log is plain text.
        Tty: true,
        Labels: { [OWNER_LABEL]: currentOwner(), [TASK_LABEL]: helper.label },
        HostConfig: { NetworkMode: 'none', Mounts: helper.mounts, ...helper.privileges },
      }),
    );
    await withEngineTimeout(() => container.start());
    const { StatusCode } = await withEngineTimeout(() => unlessAborted(container.wait(), signal), TRANSFER_TIMEOUT_MS);
    if (StatusCode === 0) return container;
    const log = await withEngineTimeout(() => container.logs({ stdout: true, stderr: true, tail: 20 })).catch(() => '');
    throw new SandboxError(
      `Docker could not ${helper.purpose}: ${oneLine(String(log), 500) || `exit code ${StatusCode}`}`,
    );
  } catch (error) {
    await removeContainer(container).catch(() => {});
    throw error;
  }
}
