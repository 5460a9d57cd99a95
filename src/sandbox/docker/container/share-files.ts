import type Docker from 'dockerode';
import { readAsset } from '../../../support/assets.js';
import { platformOf } from '../../agent-bundle.js';
import { SandboxError } from '../../sandbox.js';
import { obtainNodeImage } from '../bundle/node-source.js';
import { withEngineTimeout } from '../engine/engine.js';
import { removeContainer, TASK_LABEL } from './container.js';
import { type HelperCommand, runHelperContainer } from './helper-container.js';

/** Only the helper has these. It is outside the sandboxes' sight, and runs nothing of theirs or of the task's image. */
const HELPER_PRIVILEGES: Docker.HostConfig = {
  PidMode: 'host',
  UsernsMode: 'host',
  CapAdd: ['SYS_ADMIN', 'SYS_PTRACE'],
  SecurityOpt: ['apparmor=unconfined', 'seccomp=unconfined', 'label=disable'],
};

/**
 * Mounts the files of one running container in another. The engine cannot: it would look their paths up on the host,
 * where a link of the agent's could lead anywhere. A helper container does it from inside the two.
 */
export async function shareFiles(
  docker: Docker,
  from: Docker.ContainerInspectInfo,
  to: Docker.ContainerInspectInfo,
  signal: AbortSignal,
): Promise<void> {
  const { Arch } = await withEngineTimeout(() => docker.version());
  const platform = platformOf(Arch);
  if (!platform) throw new SandboxError(`The tests get a second container only on x86-64 and ARM64, not on ${Arch}.`);
  const program = readAsset('templates/docker/share-files.pl');
  const helper: HelperCommand = {
    purpose: "mount the agent's files",
    label: to.Config.Labels[TASK_LABEL] ?? '',
    image: await obtainNodeImage(docker, platform, signal),
    command: ['perl', '-e', program, ...[from, to].flatMap(({ Id, State }) => [Id, String(State.Pid)])],
    privileges: HELPER_PRIVILEGES,
  };
  await removeContainer(await runHelperContainer(docker, helper, signal)).catch(() => {});
}
