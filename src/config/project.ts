import { existsSync } from 'node:fs';
import path from 'node:path';
import { InputError } from '../support/errors.js';
import { displayPath, isFolder } from '../support/files/files.js';
import { type Config, loadConfig } from './config.js';

/** Many projects have a `workspace/` that is nothing to do with a harness. */
const HARNESS_MARKS = [
  'code_agent.yaml',
  'agent.yaml',
  'systemprompt.md',
  'AGENTS.md',
  'CLAUDE.md',
  'GEMINI.md',
  'SOUL.md',
];

/** Where `ahe tasks mine` writes by default, from the project's top. */
export const MINED_TASKS = '.ahe/tasks';

export interface ProjectQuery {
  /** A workspace, or a project that holds one. The default is the current folder. */
  dir?: string;
  config?: string;
  runsDir?: string;
}

/**
 * The config for a command that calls no model, whose `workspace` is a folder that exists: the one that `ahe.yaml`
 * names, or else `workspace/`, or else `dir` itself.
 */
export async function locateProject({ dir = '.', config: file, runsDir }: ProjectQuery): Promise<Config> {
  const cwd = path.resolve(dir);
  if (!isFolder(cwd))
    throw new InputError(`${displayPath(cwd)} is not a folder. Name the folder that holds the harness.`);
  const flags = { runs: runsDir && path.resolve(runsDir) };
  const config = await loadConfig({
    cwd,
    file: file && path.resolve(file),
    flags,
    env: process.env,
    withoutModels: true,
  });
  const isDefault = config.workspace === path.join(config.root, 'workspace');
  const holdsHarness = HARNESS_MARKS.some((mark) => existsSync(path.join(config.workspace, mark)));
  if (isDefault && !(config.file ? isFolder(config.workspace) : holdsHarness)) return { ...config, workspace: cwd };
  if (isFolder(config.workspace)) return config;
  throw new InputError(`${displayPath(config.workspace)} is not a folder. Fix "workspace" in ahe.yaml.`);
}
