import type { InstalledAgent, Sandbox } from './sandbox.js';

/** What a program is built for. */
export interface Platform {
  arch: 'x64' | 'arm64';
}

/** From a processor's name as an image, an engine or a node gives it. There are no bundles for the others. */
export function platformOf(architecture: string): Platform | undefined {
  if (architecture === 'amd64' || architecture === 'x86_64') return { arch: 'x64' };
  return architecture === 'arm64' || architecture === 'aarch64' ? { arch: 'arm64' } : undefined;
}

/**
 * The programs that an agent needs in a sandbox: a Node runtime, and perhaps its own. They are mounted beside the image,
 * read-only and the same in every trial. `ahe clean --kits` and the names of volumes and images call a bundle a kit.
 */
export interface AgentBundle {
  /** For messages, such as `codex 0.177.3`. */
  name: string;
  /** Changes whenever the programs do. */
  key: string;
  /** A host folder of further programs. Not called while the backend still has this bundle. */
  fetch?(platform: Platform, signal: AbortSignal): Promise<string>;
  /** What `fetch` gives does not depend on the platform that it is asked for. */
  isPortable?: boolean;
  /** For programs that have to be installed in a task's image. Gives the bundle that stands for this one in that image. */
  buildInImage?(context: BundleBuildContext): Promise<AgentBundle>;
  /** Called for each new sandbox, before anything else is done in it. */
  setUp?(sandbox: Sandbox, signal: AbortSignal): Promise<InstalledAgent>;
}

/** What `AgentBundle.buildInImage` has of the backend. */
export interface BundleBuildContext {
  backend: string;
  /** The first task to have this image, for messages. */
  task: string;
  /** The same for tasks whose sandboxes start with the same files. */
  image: string;
  /** Where the user's own settings are, such as an .npmrc. */
  projectDir: string;
  signal: AbortSignal;
  notify(message: string): void;
  /** A sandbox of the image with the network, and without the task's limits, variables and services. */
  start(bundle: AgentBundle): Promise<Sandbox>;
  /** Shares work among the images that give the same key. */
  once<T>(key: string, work: () => Promise<T>): Promise<T>;
}

/** A bundle that sandboxes can be launched with. */
export interface InstalledBundle {
  /** Where the driver keeps it, such as a volume or a folder. */
  source: string;
  /** Says that this process has no more use for it. */
  release(): Promise<void>;
}

/** The key of every bundle that has no further programs, so that they share one install. */
export const NODE_ONLY_KEY = 'bare';
