import { isCli } from '../../config/agent.js';
import type { Config } from '../../config/config.js';
import type { Task } from '../../dataset/task/task.js';
import { describeRelease } from '../../external/bundle.js';
import { checkOutDatasets } from '../../run/preflight/pinned.js';
import { checkAgentInstall } from '../../run/preflight/preflight.js';
import { markUnsupportedTasks, readTasks, refuseUnusableTasks } from '../../run/preflight/tasks.js';
import { loadWorkspace } from '../../run/preflight/workspace.js';
import type { SandboxBackend } from '../../sandbox/backend.js';
import { openBackend, probeBackend } from '../../sandbox/open.js';
import { AUTO_BACKENDS, BACKENDS } from '../../sandbox/registry.js';
import { displayPath } from '../../support/files/files.js';
import { datasetName } from '../../support/services/dataset-source.js';
import { count } from '../../support/text/text.js';
import { type CheckOptions, type DoctorCheck, runCheck } from './check.js';

/** Checks the harness, the sandbox, the tasks and the agent's programs. */
export async function checkProject(config: Config, { isOffline, signal }: CheckOptions): Promise<DoctorCheck[]> {
  const checks = [await runCheck('workspace', () => describeWorkspace(config))];
  for (const name of config.sandbox === 'auto' ? AUTO_BACKENDS : []) {
    const { available, detail } = await probeBackend(name);
    checks.push({ check: name, status: available ? 'ok' : 'absent', detail });
  }
  let backend: SandboxBackend | undefined;
  const sandbox = await runCheck('sandbox', async () => {
    backend = await openBackend(config.sandbox, {
      hiddenPaths: [],
      kubernetes: config.kubernetes,
      projectDir: config.root,
      notify() {},
    });
    return `trials will run in ${backend.name}${backend.isolates ? '' : ', with no isolation'}`;
  });
  if (backend && config.sandbox !== 'auto' && BACKENDS[config.sandbox].onlyWhenNamed) {
    const { available, detail } = await probeBackend(config.sandbox, config.kubernetes);
    checks.push({ check: backend.name, status: available ? 'ok' : 'failed', detail });
  }
  let firstTask: Task | undefined;
  const tasks = await runCheck('dataset', async () => {
    const dataset = await readTasks((await checkOutDatasets({ config, emit() {}, signal })).config);
    refuseUnusableTasks((backend ? await markUnsupportedTasks(dataset, backend, config.agent) : dataset).unusable);
    [firstTask] = dataset.tasks;
    return `${datasetName(config.dataset)} holds ${count(dataset.tasks.length, 'task')}`;
  });
  const install = await checkInstall(config, firstTask, isOffline ? undefined : backend, signal).finally(() =>
    backend?.close(),
  );
  const { agent } = config;
  const release = isCli(agent) ? [await runCheck('agent', () => describeRelease(agent, isOffline, signal))] : [];
  return [...checks, sandbox, tasks, ...install, ...release];
}

async function describeWorkspace(config: Config): Promise<string> {
  const {
    id,
    inventory: { tools, middleware },
  } = await loadWorkspace(config);
  return `${displayPath(config.workspace)} is harness ${id}, with ${count(tools.length, 'tool')} and ${middleware.length} middleware`;
}

async function checkInstall(
  config: Config,
  task: Task | undefined,
  backend: SandboxBackend | undefined,
  signal: AbortSignal,
): Promise<DoctorCheck[]> {
  if (config.agent.name !== 'command' || !config.agent.install) return [];
  if (!task || !backend) return [{ check: 'agent', status: 'absent', detail: 'agent.install was not run' }];
  return [await runCheck('agent', () => checkAgentInstall(config, task, backend, signal))];
}
