import type { V1ContainerStatus, V1Pod } from '@kubernetes/client-node';
import { oneLine } from '../../../support/text/text.js';
import { BUNDLE_CONTAINER, IMAGE_PROBE_CONTAINER, MAIN_CONTAINER } from './manifest.js';

/** Registries answer alike for an image that is absent and for one that is private. */
const NO_SUCH_IMAGE =
  /not found|manifest unknown|name unknown|denied|unauthorized|no basic auth|no match for platform/i;
/** Higher exit codes come from signals, and so from outside. */
const MAX_OWN_EXIT_CODE = 128;

export function isRunning(pod: V1Pod): boolean {
  return statusOf(pod, MAIN_CONTAINER)?.state?.running !== undefined;
}

export function hasEnded(pod: V1Pod): boolean {
  return pod.status?.phase === 'Failed' || pod.status?.phase === 'Succeeded';
}

/** Completes "The pod", if it has ended or is about to. */
export function whyPodEnded(pod: V1Pod): string | undefined {
  const disruption = disruptionOf(pod);
  if (disruption) return disruption;
  const ended = containersOf(pod).find(
    ({ name, state }) => state?.terminated && (name === MAIN_CONTAINER || state.terminated.exitCode !== 0),
  )?.state?.terminated;
  if (ended?.reason === 'OOMKilled') return 'ran out of memory, and all of it was killed. Raise memory_mb in task.toml';
  if (ended) return `ended with exit code ${ended.exitCode}${detail(ended.message)}`;
  return hasEnded(pod) ? 'ended' : undefined;
}

/** Why the task itself is to blame for a pod that does not start, if it is. */
export function taskFaultOf(pod: V1Pod): string | undefined {
  if (disruptionOf(pod)) return undefined;
  for (const { name, image, state } of containersOf(pod)) {
    const { reason = '', message = '' } = state?.waiting ?? state?.terminated ?? {};
    if (reason === 'InvalidImageName' || (/ImagePull/.test(reason) && NO_SUCH_IMAGE.test(message))) {
      return `the cluster cannot pull ${image}${detail(message)}. Check the name, and kubernetes.image_pull_secrets in ahe.yaml.`;
    }
    const exitCode = state?.terminated?.exitCode;
    if (reason === 'OOMKilled' || /OOM-killed|memory limit too low/.test(message)) {
      return 'it has too little memory to start. Raise memory_mb in task.toml.';
    }
    if (name === BUNDLE_CONTAINER || exitCode === undefined || exitCode > MAX_OWN_EXIT_CODE) continue;
    if (/"sh": executable file not found/.test(message)) return 'its image has no sh. Install one in the Dockerfile.';
    if (name === MAIN_CONTAINER) {
      return `its container exited at once with code ${exitCode}${detail(message)}. An ENTRYPOINT must end by running its arguments.`;
    }
  }
  return undefined;
}

/** What a pod is waiting for. Many pods wait for the same `kind` of thing. */
export function waitReasonOf(pod: V1Pod | undefined): { kind: string; text: string; isStuck: boolean } {
  if (!pod?.spec?.nodeName) {
    const scheduling = pod?.status?.conditions?.find(({ type }) => type === 'PodScheduled');
    return {
      kind: 'node',
      text: `a node with room${detail(scheduling?.message)}`,
      isStuck: scheduling?.status === 'False',
    };
  }
  const stuck = containersOf(pod).find(({ state }) => state?.waiting?.message)?.state?.waiting;
  if (stuck) return { kind: 'error', text: `its node to get past an error${detail(stuck.message)}`, isStuck: true };
  return {
    kind: 'pull',
    text: `its node to pull its images and start it (\`kubectl describe pod ${pod.metadata?.name}\` says more)`,
    isStuck: false,
  };
}

export function probedDefaultsOf(pod: V1Pod): { user: string; workdir: string } | undefined {
  const [, user, workdir] =
    /^(\d+:\d+) (.+)\n$/s.exec(statusOf(pod, IMAGE_PROBE_CONTAINER)?.state?.terminated?.message ?? '') ?? [];
  return user && workdir ? { user: user === '0:0' ? 'root' : user, workdir } : undefined;
}

/** What was done to the pod from outside. */
function disruptionOf({ metadata, status }: V1Pod): string | undefined {
  const target = status?.conditions?.find(({ type, status }) => type === 'DisruptionTarget' && status === 'True');
  if (status?.reason === 'DeadlineExceeded') return 'outlived its deadline';
  if (status?.reason === 'Evicted') return `was evicted${detail(status.message)}`;
  if (target) return `was ${/Preempt/.test(target.reason ?? '') ? 'preempted' : 'evicted'}${detail(target.message)}`;
  if (metadata?.deletionTimestamp) return 'was deleted';
  return status?.reason ? `was ended by its node${detail(status.message ?? status.reason)}` : undefined;
}

function containersOf({ status }: V1Pod): V1ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

function statusOf(pod: V1Pod, container: string): V1ContainerStatus | undefined {
  return containersOf(pod).find(({ name }) => name === container);
}

function detail(message: string | undefined): string {
  return message ? ` (${oneLine(message, 400).replace(/\.$/, '')})` : '';
}
