// Finds the project that a manifest command is about.

import path from 'node:path';
import type { Config } from '../../config/config.js';
import { locateProject } from '../../config/project.js';

export interface ManifestProjectQuery {
  workspace?: string;
  config?: string;
  runsDir?: string;
}

/** For a command that takes manifests by name. A name that is a path through `manifests/` says which workspace is meant. */
export function locateProjectOfName({ workspace, config }: ManifestProjectQuery, name = ''): Promise<Config> {
  return locateProject({ dir: workspace ?? /^(.+)\/manifests\//.exec(name)?.[1], config });
}

/** For a command that takes manifest files, which may lie anywhere. */
export function locateProjectOfFile({ workspace, config, runsDir }: ManifestProjectQuery, file?: string) {
  return locateProject({ dir: workspace ?? workspaceHolding(file), config, runsDir });
}

/** The workspace in whose `manifests/` a file lies, if it lies in one. */
export function workspaceHolding(file: string | undefined): string | undefined {
  const folder = file && path.dirname(path.resolve(file));
  return folder && path.basename(folder) === 'manifests' ? path.dirname(folder) : undefined;
}
