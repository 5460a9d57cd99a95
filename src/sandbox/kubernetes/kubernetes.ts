// The Kubernetes backend: one pod for each trial. Images are built with the user's Docker engine, and pushed.

import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import path from 'node:path';
import { unlessAborted } from '../../support/async/waiting.js';
import { messageOf } from '../../support/errors.js';
import { type Warn, type Warning, withoutRepeats } from '../../support/warning.js';
import type { AgentBundle, InstalledBundle } from '../agent-bundle.js';
import type { BuildControl } from '../build.js';
import { buildFailure } from '../build.js';
import { BUNDLE_PATHS, copyOutCommand, fillFromNodeCommand } from '../docker/bundle/image.js';
import { NODE_IMAGE } from '../docker/bundle/node-source.js';
import type { Driver, DriverConnection, DriverOptions, Reporter } from '../driver.js';
import { caveat } from '../driver.js';
import type { Environment } from '../environment.js';
import { checkUsersAndCopyFiles, IMAGE_PATHS, imageRefusals, inspectImage, newSandboxName } from '../image-sandbox.js';
import { type Network, type Sandbox, SandboxError } from '../sandbox.js';
import { ShellSandbox } from '../shell/shell-sandbox.js';
import { Cluster, type Permission, RBAC_ADVICE } from './cluster/cluster.js';
import { loadClient, loadKubeconfig } from './cluster/kubeconfig.js';
import { ImagePublisher } from './images.js';
import { removeLeftoverPods } from './leftovers.js';
import { NoNetworkPolicy } from './network.js';
import { ARCH_LABEL, BUNDLE_OUT, gpuNodes, type PodPlan } from './pod/manifest.js';
import { PodMachine, removePod } from './pod/pod.js';
import { addSecondContainer } from './pod/second-container.js';
import { copyChanges, sharedFolders } from './pod/shared-folders.js';
import { PodStarter } from './pod/start.js';
import { probedDefaultsOf, taskFaultOf } from './pod/status.js';
import { userFault } from './pod/users.js';
import { type PodState, PodWatch } from './pod/watch.js';
import type { KubernetesSettings } from './settings.js';

const ALWAYS_NEEDED: Permission[] = [
  'create pods',
  'list pods',
  'watch pods',
  'delete pods',
  'create pods/exec',
  'get pods/exec',
];
/** No node has 100 TB, and the cluster would keep such a pod waiting rather than say so. */
const MAX_STORAGE_MB = 1e8;
/** With less, the runtime is killed while it sets the pod up, and the pod's status never says so. */
const MIN_MEMORY_MB = 16;
const REMOVAL_WAIT_MS = 30_000;
const ENTRYPOINT_AS_ROOT = "In a pod, an image's ENTRYPOINT runs as root. Commands still run as the image's USER.";
const OOM_KILLS_ALL =
  'On these nodes, a command that outgrows memory_mb ends its whole pod, so the trial is an error and is not scored. ' +
  "Docker would end only the command. To match it, set singleProcessOOMKill in the kubelets' config.";

interface PodImage {
  name: string;
  /** It is in the user's Docker engine, and has to be pushed. */
  isLocal: boolean;
  /** For a prebuilt image, its first pod finds these out. */
  defaults?: { user: string; workdir: string };
}

export async function connect({ kubernetes: settings = {}, ...reporter }: DriverOptions): Promise<DriverConnection> {
  const client = await loadClient();
  const config = loadKubeconfig(client, settings.context);
  const namespace = settings.namespace ?? config.getContextObject(config.currentContext)?.namespace ?? 'default';
  const cluster = new Cluster(client, config, namespace);
  const version = await cluster.call('tell its version', () => config.makeApiClient(client.VersionApi).getCode(), 2);
  const [lack] = await permissionRefusals(cluster, ALWAYS_NEEDED);
  if (lack) throw new Error(lack);
  // Listing nodes takes rights over the whole cluster, so the API server's architecture stands for theirs.
  const architecture = settings.node_selector?.[ARCH_LABEL] ?? path.posix.basename(version.platform);
  return {
    driver: new KubernetesDriver(cluster, settings, architecture, reporter),
    detail: `Kubernetes ${version.gitVersion} at ${cluster.server}, in the namespace ${namespace}`,
  };
}

class KubernetesDriver implements Driver<PodImage> {
  readonly #run = randomBytes(6).toString('hex');
  readonly #closing = new AbortController();
  readonly #warnOnce: Warn;
  readonly #watch: PodWatch;
  readonly #starter: PodStarter;
  readonly #networkPolicy: NoNetworkPolicy;
  readonly #publisher: ImagePublisher;
  readonly #nodeImage: string;

  constructor(
    private readonly cluster: Cluster,
    private readonly settings: KubernetesSettings,
    private readonly architecture: string,
    reporter: Reporter,
  ) {
    this.#watch = new PodWatch(cluster, this.#run);
    this.#starter = new PodStarter(cluster, settings, reporter.notify);
    this.#warnOnce = withoutRepeats(reporter.warn);
    this.#networkPolicy = new NoNetworkPolicy(cluster, this.#run, reporter.warn);
    this.#publisher = new ImagePublisher(settings.registry, architecture, reporter.notify);
    this.#nodeImage = settings.node_image ?? NODE_IMAGE;
    setMaxListeners(0, this.#closing.signal);
  }

  async refusals(environment: Environment): Promise<string[]> {
    const { image, compose, gpus, gpuTypes = [], memoryMb, storageMb = 0, bundle } = environment;
    const refusals = imageRefusals('Kubernetes', environment);
    const isBuilt = !image && refusals.length === 0;
    const hasPrograms = bundle?.fetch ?? bundle?.buildInImage;
    const unpublished = hasPrograms
      ? await this.#publisher.refusal(bundle)
      : isBuilt && (await this.#publisher.refusal());
    if (unpublished) refusals.push(unpublished);
    if (compose) refusals.push('Kubernetes does not run the sidecars of a compose file: use --sandbox docker.');
    if (gpus && gpuTypes.length > 0 && gpuNodes(environment, this.settings).length === 0) {
      refusals.push(
        `Its gpu_types are ${gpuTypes.join(', ')}: give the nodes of one in kubernetes.gpu_types in ahe.yaml.`,
      );
    }
    if (memoryMb && memoryMb < MIN_MEMORY_MB) {
      refusals.push(`A pod cannot start with memory_mb below ${MIN_MEMORY_MB}: raise it in task.toml.`);
    }
    if (storageMb > MAX_STORAGE_MB) refusals.push(`No node has storage_mb = ${storageMb}: lower it in task.toml.`);
    return [...refusals, ...(await permissionRefusals(this.cluster, permissionsFor(environment)))];
  }

  async caveats({ isolatesTests }: Environment): Promise<Warning[]> {
    const lacks = await permissionRefusals(this.cluster, isolatesTests ? ['patch pods/ephemeralcontainers'] : []);
    return lacks.map((lack) =>
      caveat('isolated tests', `${lack} Until then, a trial fails if its agent leaves a process running.`),
    );
  }

  async build(environment: Environment, signal: AbortSignal, control: BuildControl): Promise<PodImage> {
    if (environment.image) return { name: environment.image, isLocal: false };
    const { name, user, workdir } = await this.#publisher.build(environment, signal, control);
    return { name, isLocal: true, defaults: { user, workdir } };
  }

  imageIdOf({ name }: PodImage): string {
    return name;
  }

  async installBundle(bundle: AgentBundle, signal: AbortSignal): Promise<InstalledBundle> {
    const source = bundle.fetch ? await this.#publisher.publishBundle(bundle, signal) : this.#nodeImage;
    return { source, release: async () => {} };
  }

  async launch(
    image: PodImage,
    environment: Environment,
    bundle: InstalledBundle | undefined,
    signal: AbortSignal,
  ): Promise<Sandbox> {
    const plan = await unlessAborted(this.#plan(image, environment, bundle), signal);
    if (needsPolicy(environment)) await this.#networkPolicy.install();
    const state = this.#watch.follow(plan.name);
    try {
      const pod = await this.#starter.start(plan, environment, state, signal);
      image.defaults ??= probedDefaultsOf(pod);
      if (!image.defaults) throw buildFailure(environment, 'its image has no `id`. Install it in the Dockerfile.');
      const hasAllFolders = sharedFoldersOf(image, environment).every((folder) => plan.shared?.includes(folder));
      if (hasAllFolders) return await this.#sandboxIn(state, image.defaults, environment);
    } catch (error) {
      const fault = (state.pod && taskFaultOf(state.pod)) ?? userFault(messageOf(error));
      await removePod(this.cluster, state);
      throw fault ? buildFailure(environment, fault) : error;
    }
    // Only now is the image's workdir known, and it has to be a volume.
    await removePod(this.cluster, state);
    return this.launch(image, environment, bundle, signal);
  }

  removeLeftovers(): Promise<string[]> {
    return removeLeftoverPods(this.cluster);
  }

  async close(): Promise<void> {
    this.#closing.abort(new SandboxError('The sandbox backend has been closed.'));
    await this.#watch.close(REMOVAL_WAIT_MS);
    // If the cluster is away, a later cleanup removes it.
    await this.#networkPolicy.remove().catch(() => {});
  }

  /** Pushing is done here, where it takes none of the time that the build is allowed. */
  async #plan(image: PodImage, environment: Environment, bundle?: InstalledBundle): Promise<PodPlan> {
    const hasOwnImage = bundle !== undefined && bundle.source !== this.#nodeImage;
    return {
      name: newSandboxName(),
      run: this.#run,
      image: image.isLocal ? await this.#publisher.push(image.name, this.#closing.signal) : image.name,
      needsImageProbe: !image.defaults,
      shared: sharedFoldersOf(image, environment),
      bundle: bundle && {
        image: bundle.source,
        command: (hasOwnImage ? copyOutCommand : fillFromNodeCommand)(BUNDLE_OUT),
      },
      architecture: image.isLocal || hasOwnImage ? this.architecture : undefined,
    };
  }

  async #sandboxIn(
    state: PodState,
    defaults: Required<PodImage>['defaults'],
    environment: Environment,
  ): Promise<Sandbox> {
    const machine = new PodMachine(this.cluster, state, defaults.user);
    const workdir = path.posix.resolve('/', environment.workdir ?? defaults.workdir);
    const shell = new ShellSandbox(machine, {
      workdir,
      ...IMAGE_PATHS,
      ...(environment.bundle && { bundle: BUNDLE_PATHS }),
    });
    machine.startSecond = async (sharesProcesses) => {
      const shared = sharedFoldersOf({ defaults }, environment);
      if (shared.length === 0) throw new SandboxError('The pod was started with no folders to share.');
      const container = await addSecondContainer(this.cluster, state, sharesProcesses);
      const second = new PodMachine(this.cluster, state, defaults.user, container);
      await copyChanges(shell, new ShellSandbox(second, shell.paths), shared);
      return second;
    };
    const sandbox = machine.withPodChecks(shell);
    if (machine.account() !== 'root') this.#warnOnce(caveat('entrypoint', ENTRYPOINT_AS_ROOT));
    await machine.failIfPodEnded(
      this.#prepare(shell, { ...environment, users: [...environment.users, defaults.user] }),
    );
    if (environment.network === 'no-network') await this.#networkPolicy.waitUntilApplied(sandbox, 'no-network');
    if (!environment.switchesNetwork) return sandbox;
    return {
      ...sandbox,
      setNetwork: (network: Network) => machine.failIfPodEnded(this.#networkPolicy.set(state.name, sandbox, network)),
    };
  }

  async #prepare(shell: ShellSandbox, environment: Environment): Promise<void> {
    const found = await inspectImage(shell, 'cat /sys/fs/cgroup/memory.oom.group 2>/dev/null');
    if (!found.includes('tar')) {
      throw buildFailure(
        environment,
        'its image has no tar, by which files get into a pod. Install it in the Dockerfile.',
      );
    }
    if (found.includes('1') && environment.memoryMb) this.#warnOnce(caveat('memory_mb', OOM_KILLS_ALL));
    if (found.includes('tests')) await shell.saveImageTests();
    await checkUsersAndCopyFiles(shell, environment);
  }
}

function sharedFoldersOf({ defaults }: Pick<PodImage, 'defaults'>, { isolatesTests, workdir }: Environment): string[] {
  return isolatesTests
    ? sharedFolders(path.posix.resolve('/', workdir ?? defaults?.workdir ?? '/'), isolatesTests)
    : [];
}

function needsPolicy({ network, switchesNetwork }: Environment): boolean {
  return network === 'no-network' || switchesNetwork === true;
}

function permissionsFor(environment: Environment): Permission[] {
  const permissions: Permission[] = [];
  if (Object.keys(environment.env).length > 0) permissions.push('create secrets');
  if (needsPolicy(environment)) permissions.push('create networkpolicies', 'delete networkpolicies');
  if (environment.switchesNetwork) permissions.push('patch pods');
  return permissions;
}

async function permissionRefusals(cluster: Cluster, permissions: Permission[]): Promise<string[]> {
  const lacking = (await cluster.missingPermissions(permissions)).join(', ');
  return lacking ? [`Your account may not ${lacking} in the namespace ${cluster.namespace}. ${RBAC_ADVICE}`] : [];
}
