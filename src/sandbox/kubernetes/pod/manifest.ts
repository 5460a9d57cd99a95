import path from 'node:path';
import type {
  V1Affinity,
  V1Container,
  V1EphemeralContainer,
  V1Pod,
  V1ResourceRequirements,
  V1Secret,
} from '@kubernetes/client-node';
import { BUNDLE_MOUNT } from '../../docker/bundle/image.js';
import type { Environment } from '../../environment.js';
import { IMAGE_PATHS, KEEP_ALIVE } from '../../image-sandbox.js';
import { labelValue, NETWORK_LABEL, ownedBy, TASK_KEY } from '../labels.js';
import { type KubernetesSettings, maxWaitMs } from '../settings.js';
import { fillContainerOf, sharedMounts } from './shared-folders.js';

export const MAIN_CONTAINER = 'main';
/** An init container that reports the image's own user and folder, which nothing in the API tells. */
export const IMAGE_PROBE_CONTAINER = 'survey';
export const BUNDLE_CONTAINER = 'kit';
const FILL_CONTAINER = 'fill';
/** Where the bundle's init container puts what the sandbox gets at `BUNDLE_MOUNT`. */
export const BUNDLE_OUT = '/out';
export const ARCH_LABEL = 'kubernetes.io/arch';

/** The `baseline` level lets a container add only what it would have anyway, so the main one goes without this. */
const SPARE_CAPABILITY = 'MKNOD';
const DEFAULT_REQUESTS = { cpu: '250m', memory: '256Mi' };
const DEFAULT_LIFETIME_MS = 24 * 3600_000;
const DO_NOT_EVICT = {
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
  'karpenter.sh/do-not-disrupt': 'true',
};

export interface PodPlan {
  name: string;
  run: string;
  image: string;
  needsImageProbe: boolean;
  /** An image, and the command that fills `BUNDLE_OUT` there. */
  bundle?: { image: string; command: string[] };
  /** The folders that a second container may come to share. */
  shared?: string[];
  /** Set when an image was made for one architecture. */
  architecture?: string;
}

export function podManifest(plan: PodPlan, environment: Environment, settings: KubernetesSettings): V1Pod {
  const { name, image, bundle, shared = [], architecture } = plan;
  const { labels, annotations } = ownedBy(plan.run);
  const common = { image, imagePullPolicy: 'IfNotPresent', resources: resourcesOf(environment) };
  // Exec cannot choose a user, so the container is root's and each command steps down.
  const securityContext = { runAsUser: 0, runAsGroup: 0 };
  const main: V1Container = {
    ...common,
    name: MAIN_CONTAINER,
    // Unlike `command`, `args` keeps the image's ENTRYPOINT.
    [environment.isIdle ? 'command' : 'args']: escapeDollars(KEEP_ALIVE),
    workingDir: environment.workdir && path.posix.resolve('/', environment.workdir),
    env: [
      ...Object.keys(environment.env).map((variable, index) => ({
        name: variable,
        valueFrom: { secretKeyRef: { name, key: String(index) } },
      })),
      { name: 'AHE_LOGS', value: IMAGE_PATHS.logs },
    ],
    securityContext: { ...securityContext, ...(shared.length > 0 && { capabilities: { drop: [SPARE_CAPABILITY] } }) },
    volumeMounts: [
      ...sharedMounts(shared),
      ...(bundle ? [{ name: BUNDLE_CONTAINER, mountPath: BUNDLE_MOUNT, readOnly: true }] : []),
    ],
  };
  const initContainers: V1Container[] = [];
  if (plan.needsImageProbe) {
    const report = 'echo "$(id -u):$(id -g) $PWD" > /dev/termination-log';
    initContainers.push({ ...common, name: IMAGE_PROBE_CONTAINER, command: escapeDollars(['sh', '-c', report]) });
  }
  if (shared.length > 0) {
    const { command, volumeMounts } = fillContainerOf(shared);
    initContainers.push({
      ...common,
      name: FILL_CONTAINER,
      command: escapeDollars(command),
      securityContext,
      terminationMessagePolicy: 'FallbackToLogsOnError',
      volumeMounts,
    });
  }
  if (bundle) {
    initContainers.push({
      ...common,
      name: BUNDLE_CONTAINER,
      image: bundle.image,
      command: escapeDollars(bundle.command),
      securityContext,
      terminationMessagePolicy: 'FallbackToLogsOnError',
      volumeMounts: [{ name: BUNDLE_CONTAINER, mountPath: BUNDLE_OUT }],
    });
  }
  return {
    metadata: {
      name,
      labels: {
        ...settings.labels,
        ...labels,
        [TASK_KEY]: labelValue(environment.name),
        [NETWORK_LABEL]: environment.network,
      },
      annotations: { ...DO_NOT_EVICT, ...settings.annotations, ...annotations, [TASK_KEY]: environment.name },
    },
    spec: {
      initContainers,
      containers: [main],
      volumes: main.volumeMounts?.map(({ name }) => ({ name, emptyDir: {} })),
      restartPolicy: 'Never',
      // The clock also runs while images are pulled.
      activeDeadlineSeconds: Math.min(
        Math.ceil(((environment.lifetimeMs ?? DEFAULT_LIFETIME_MS) + maxWaitMs(settings)) / 1000),
        2 ** 31 - 1,
      ),
      // With none, the scheduler would hand on a pod's share of a node before the node had freed it.
      terminationGracePeriodSeconds: 1,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      imagePullSecrets: settings.image_pull_secrets?.map((secret) => ({ name: secret })),
      nodeSelector: {
        'kubernetes.io/os': 'linux',
        ...(architecture && { [ARCH_LABEL]: architecture }),
        ...settings.node_selector,
      },
      affinity: gpuAffinity(environment, settings),
      tolerations: settings.tolerations,
      runtimeClassName: settings.runtime_class,
      priorityClassName: settings.priority_class,
    },
  };
}

/** A container for the tests, made like the main one as the cluster has admitted it. */
export function secondContainer(name: string, pod: V1Pod | undefined, sharesProcesses: boolean): V1EphemeralContainer {
  const main = pod?.spec?.containers.find((container) => container.name === MAIN_CONTAINER);
  const { image, imagePullPolicy, env, volumeMounts, securityContext } = main ?? {};
  const drop = securityContext?.capabilities?.drop?.filter((capability) => capability !== SPARE_CAPABILITY);
  const add = [...(securityContext?.capabilities?.add ?? []), SPARE_CAPABILITY];
  return {
    ...{ name, image, imagePullPolicy, env, volumeMounts, securityContext },
    command: escapeDollars(KEEP_ALIVE),
    ...(sharesProcesses && {
      targetContainerName: MAIN_CONTAINER,
      securityContext: { ...securityContext, capabilities: { add, drop } },
    }),
  };
}

/** A task's variables may be keys, which whoever lists pods should not see. The cluster removes this with its pod. */
export function secretManifest({ name, run }: PodPlan, uid: string, environment: Environment): V1Secret {
  return {
    metadata: { name, ...ownedBy(run), ownerReferences: [{ apiVersion: 'v1', kind: 'Pod', name, uid }] },
    immutable: true,
    stringData: Object.fromEntries(Object.values(environment.env).entries()),
  };
}

/** For each GPU type that the task accepts and the settings know, the labels of its nodes. */
export function gpuNodes({ gpuTypes = [] }: Environment, settings: KubernetesSettings): Record<string, string>[] {
  const wanted = gpuTypes.map((type) => type.toLowerCase());
  return Object.entries(settings.gpu_types ?? {}).flatMap(([type, labels]) =>
    wanted.includes(type.toLowerCase()) ? [labels] : [],
  );
}

function gpuAffinity(environment: Environment, settings: KubernetesSettings): V1Affinity | undefined {
  const nodeSelectorTerms = gpuNodes(environment, settings).map((labels) => ({
    matchExpressions: Object.entries(labels).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
  }));
  if (!environment.gpus || nodeSelectorTerms.length === 0) return undefined;
  return { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
}

/**
 * Only the kubelet's podPidsLimit limits the number of processes. A quota on limits.cpu or limits.memory needs a
 * LimitRange with defaults, for tasks that set none.
 */
function resourcesOf({ cpus, memoryMb, storageMb, gpus }: Environment): V1ResourceRequirements {
  const limits = {
    ...(cpus && { cpu: `${Math.ceil(cpus * 1000)}m` }),
    ...(memoryMb && { memory: `${Math.ceil(memoryMb)}Mi` }),
    ...(gpus && { 'nvidia.com/gpu': String(gpus) }),
  };
  // Disk is not capped, as on Docker: passing a cap would evict the pod.
  const disk = storageMb ? { 'ephemeral-storage': `${Math.ceil(storageMb)}Mi` } : undefined;
  return { limits, requests: { ...DEFAULT_REQUESTS, ...disk, ...limits } };
}

/** Kubernetes fills in `$(NAME)` in a command, and reads `$$` as `$`. */
function escapeDollars(command: string[]): string[] {
  return command.map((word) => word.replaceAll('$', () => '$$'));
}
