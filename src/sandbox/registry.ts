// Every sandbox backend. The choices of --sandbox and of ahe.yaml, `doctor`, `clean` and the contract suite all follow
// from this table. A backend's code is loaded only when it is used, so importing this file costs nothing.

import type { Connect } from './driver.js';

/** What has to be known of a backend before it is loaded. Code asks for these, and never compares a backend's name. */
export interface BackendFacts {
  /** It keeps an agent's commands away from the user's files and processes. */
  isolates: boolean;
  /** `ahe run` can use it, on a folder of the user's. */
  worksInPlace?: boolean;
  /** It is shared or costs money, so neither `auto` nor `ahe clean` touches it unless the user names it. */
  onlyWhenNamed?: boolean;
  /** The `kubernetes` table of ahe.yaml applies to its trials. */
  usesCluster?: boolean;
}

interface BackendEntry extends BackendFacts {
  load(): Promise<{ connect: Connect }>;
}

/** Keeps the names as a type, and each backend's own types out of the package's declarations. */
const table = <Name extends string>(entries: Record<Name, BackendEntry>) => entries;

/** In the order in which `auto` tries them. */
export const BACKENDS = table({
  docker: { isolates: true, load: () => import('./docker/docker.js') },
  kubernetes: {
    isolates: true,
    onlyWhenNamed: true,
    usesCluster: true,
    load: () => import('./kubernetes/kubernetes.js'),
  },
  bubblewrap: { isolates: true, worksInPlace: true, load: () => import('./local/bubblewrap/bubblewrap.js') },
  process: { isolates: false, worksInPlace: true, load: () => import('./local/process/process.js') },
});

export type BackendName = keyof typeof BACKENDS;
export type SandboxChoice = BackendName | 'auto';

export const BACKEND_NAMES = Object.keys(BACKENDS) as BackendName[];

/** The values of `--sandbox`, and of `sandbox` in ahe.yaml. */
export const SANDBOX_CHOICES: readonly SandboxChoice[] = ['auto', ...BACKEND_NAMES];

/** What `auto` chooses from. */
export const AUTO_BACKENDS = BACKEND_NAMES.filter((name) => BACKENDS[name].isolates && !BACKENDS[name].onlyWhenNamed);

/** The values of `--sandbox` that `ahe run` can use. */
export const IN_PLACE_CHOICES = SANDBOX_CHOICES.filter((name) => name === 'auto' || BACKENDS[name].worksInPlace);

/** For a name from a stored run or an event. Nothing is known of a backend that this release lacks. */
export function backendFactsOf(name: string): Partial<BackendFacts> {
  return Object.hasOwn(BACKENDS, name) ? BACKENDS[name as BackendName] : {};
}
