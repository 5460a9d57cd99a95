import path from 'node:path';
import { isCliName } from '../../config/agent-clis.js';
import { locateProject } from '../../config/project.js';
import { isInside } from '../../support/files/files.js';
import type { DraftOptions, DraftReport } from './draft.js';
import { draftManifest } from './draft.js';

export interface NewManifestRequest extends Omit<DraftOptions, 'workspace' | 'agent' | 'files'> {
  /** By default, the workspace of the project in the current folder. */
  workspace?: string;
  config?: string;
  /** As the user typed them: from the current folder, or from the workspace. */
  files: readonly string[];
}

/** `ahe manifest new`: drafts a manifest with the project's own agent and profile. */
export async function draftInProject({ config, ...request }: NewManifestRequest): Promise<DraftReport> {
  const { workspace, agent, profile } = await locateProject({ dir: request.workspace, config });
  const fromWorkspace = (file: string) =>
    isInside(workspace, path.resolve(file)) ? path.relative(workspace, file) : path.normalize(file);
  return draftManifest({
    ...request,
    workspace,
    agent,
    profile: request.profile ?? (isCliName(agent.name) ? undefined : profile),
    files: request.files.map(fromWorkspace),
  });
}
