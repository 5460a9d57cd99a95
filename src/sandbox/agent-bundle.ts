import type { BackendName, Sandbox } from './sandbox.js';

/** What a program is built for. */
export interface Platform {
  arch: 'x64' | 'arm64';
}

/** From a processor's name as an image, an engine or a node gives it. There are no kits for the others. */
export function platformOf(architecture: string): Platform | undefined {
  if (architecture === 'amd64' || architecture === 'x86_64') return { arch: 'x64' };
  return architecture === 'arm64' || architecture === 'aarch64' ? { arch: 'arm64' } : undefined;
}

/** Programs that a sandbox gets beside its image, read-only and the same in every trial. A Node runtime is always among them. */
export interface AgentBundle {
  /** For messages, such as `codex 0.177.3`. */
  name: string;
  /** Changes whenever the programs do. */
  key: string;
  /** A host folder of further programs. Not called while the backend still has this kit. */
  fetch?(platform: Platform, signal: AbortSignal): Promise<string>;
  /** What `fetch` gives does not depend on the platform that it is asked for. */
  isPortable?: boolean;
  /** For programs that have to be installed in a task's image. Gives the kit that stands for this one in that image. */
  buildInImage?(context: BundleBuildContext): Promise<AgentBundle>;
  /** Called for each new sandbox, before anything else is done in it. */
  setUp?(sandbox: Sandbox, signal: AbortSignal): Promise<InstalledAgent>;
}

/** What `Kit.makeIn` has of the backend. */
export interface BundleBuildContext {
  backend: BackendName;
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

/** How an agent's command finds what was installed for it. */
export interface InstalledAgent {
  env: Record<string, string>;
  /** The libraries that were installed for a program in the workspace. */
  nodeModules?: string;
  /** What the install put in its home folder. */
  home?: string;
}

/** The key of every kit that has no further programs, so that they share one install. */
export const NODE_ONLY_KEY = 'bare';

/** A kit as commands see it. */
export interface BundlePaths {
  /** A program that runs Node with its arguments, whatever libraries the image has. Its `process.execPath` may not run. */
  node: string;
  /** That Node itself, which runs only on an image's own glibc. Absent where there is no image. */
  plainNode?: string;
  /** Runs the glibc program that is its first argument, even in an image without glibc. Absent where there is no image. */
  loader?: string;
  /** The copy of the folder that `fetch` gave. */
  programs: string;
}
