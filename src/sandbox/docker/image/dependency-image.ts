import type Docker from 'dockerode';
import { currentOwner } from '../../../support/process-owner.js';
import type { Environment } from '../../environment.js';
import { IMAGE_PATHS, KEEP_ALIVE, newSandboxName } from '../../image-sandbox.js';
import type { DependencyInstall } from '../../install/install.js';
import { runDependencyInstall } from '../../install/run-install.js';
import { ShellSandbox } from '../../shell/shell-sandbox.js';
import { ContainerMachine, OWNER_LABEL, TASK_LABEL } from '../container/container.js';
import { withEngineTimeout } from '../engine/engine.js';
import { findProxies } from '../engine/proxies.js';

const REPOSITORY = 'ahe-dependencies';

export function dependencyImageTag({ key }: DependencyInstall): string {
  return `${REPOSITORY}:${key}`;
}

/** Installs in a container and keeps that as an image, since only BuildKit, which many engines lack, can lend a secret. */
export async function makeDependencyImage(
  docker: Docker,
  base: { id: string; user: string; workdir: string },
  install: DependencyInstall,
  environment: Environment,
  signal: AbortSignal,
): Promise<void> {
  const name = newSandboxName();
  const container = docker.getContainer(name);
  const sandbox = new ShellSandbox(new ContainerMachine(container, base.user), {
    workdir: base.workdir,
    ...IMAGE_PATHS,
  });
  const Labels = { [OWNER_LABEL]: currentOwner(), [TASK_LABEL]: environment.name };
  try {
    await withEngineTimeout(() => docker.createContainer({ name, Image: base.id, Cmd: KEEP_ALIVE, Labels }));
    await withEngineTimeout(() => container.start());
    // The container's own variables would be kept in the image.
    await runDependencyInstall(sandbox, install, environment, { signal, env: await findProxies() });
    const changes = `LABEL ${OWNER_LABEL}="" ${TASK_LABEL}=""`;
    await withEngineTimeout(
      () => container.commit({ repo: REPOSITORY, tag: install.key, changes }),
      environment.buildTimeoutMs,
    );
  } finally {
    await sandbox.stop();
  }
}
