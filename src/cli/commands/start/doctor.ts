import { isCli, protocolOf } from '../../../config/agent.js';
import type { Config } from '../../../config/config.js';
import { modelSettings } from '../../../config/models/models.js';
import type { Task } from '../../../dataset/task/task.js';
import { describeRelease } from '../../../external/bundle.js';
import { connectModel } from '../../../model/connect.js';
import { ModelError, type ModelSettings } from '../../../model/model.js';
import { ping } from '../../../model/ping.js';
import { checkOutDatasets } from '../../../run/preflight/pinned.js';
import {
  checkAgentInstall,
  loadWorkspace,
  markUnsupportedTasks,
  readTasks,
  refuseUnusableTasks,
} from '../../../run/preflight/preflight.js';
import { ISOLATED_BACKENDS, openBackend, probeBackend } from '../../../sandbox/open.js';
import type { SandboxBackend } from '../../../sandbox/sandbox.js';
import { datasetName } from '../../../support/dataset-source.js';
import { EXIT, UserFacingError } from '../../../support/errors.js';
import { ROLES } from '../../../support/events.js';
import { displayPath } from '../../../support/files.js';
import { gitVersion } from '../../../support/git.js';
import { count } from '../../../support/text.js';
import type { SharedFlags } from '../../flags/settings.js';
import { configFor, type Invocation, printResult } from '../../invocation.js';
import type { Line, Tone } from '../../terminal/terminal.js';

const PROBE_TIMEOUT_MS = 120_000;
const TONES: Record<Finding['status'], Tone> = { ok: 'green', absent: 'dim', failed: 'red' };

interface Finding {
  check: string;
  /** `absent`: missing, but not needed. */
  status: 'ok' | 'absent' | 'failed';
  detail: string;
}

export async function doctorCommand(flags: SharedFlags & { offline?: boolean }, invocation: Invocation): Promise<void> {
  let config: Config | undefined;
  const findings = [
    await examine('git', gitVersion),
    await examine('config', async () => {
      config = await configFor(flags, invocation);
      return config.file ? displayPath(config.file) : 'no ahe.yaml, so flags and defaults apply';
    }),
  ];
  if (config)
    findings.push(
      ...(await examineProject(config, flags.offline, invocation.signal)),
      ...(await examineAgent(config, flags.offline, invocation.signal)),
      ...(await examineModels(config, flags.offline, invocation.signal)),
    );
  const ok = findings.every(({ status }) => status !== 'failed');
  printResult(flags, invocation, { ok, checks: findings }, () => findings.map(renderFinding));
  if (!ok) process.exitCode = EXIT.checkFailed;
}

async function examineProject(config: Config, isOffline: boolean | undefined, signal: AbortSignal): Promise<Finding[]> {
  const findings = [
    await examine('workspace', async () => {
      const {
        id,
        inventory: { tools, middleware },
      } = await loadWorkspace(config);
      return `${displayPath(config.workspace)} is harness ${id}, with ${count(tools.length, 'tool')} and ${middleware.length} middleware`;
    }),
  ];
  for (const name of config.sandbox === 'auto' ? ISOLATED_BACKENDS : []) {
    const { available, detail } = await probeBackend(name);
    findings.push({ check: name, status: available ? 'ok' : 'absent', detail });
  }
  let backend: SandboxBackend | undefined;
  const sandbox = await examine('sandbox', async () => {
    backend = await openBackend(config.sandbox, {
      hiddenPaths: [],
      kubernetes: config.kubernetes,
      projectDir: config.root,
      notify() {},
    });
    return `trials will run in ${backend.name}${backend.name === 'process' ? ', with no isolation' : ''}`;
  });
  if (backend?.name === 'kubernetes') {
    const { available, detail } = await probeBackend(backend.name, config.kubernetes);
    findings.push({ check: backend.name, status: available ? 'ok' : 'failed', detail });
  }
  let firstTask: Task | undefined;
  const tasks = await examine('dataset', async () => {
    const dataset = await readTasks((await checkOutDatasets({ config, emit() {}, signal })).config);
    refuseUnusableTasks((backend ? await markUnsupportedTasks(dataset, backend, config.agent) : dataset).unusable);
    [firstTask] = dataset.tasks;
    return `${datasetName(config.dataset)} holds ${count(dataset.tasks.length, 'task')}`;
  });
  const install = await examineInstall(config, firstTask, isOffline ? undefined : backend, signal).finally(() =>
    backend?.close(),
  );
  return [...findings, sandbox, tasks, ...install];
}

async function examineInstall(
  config: Config,
  task: Task | undefined,
  backend: SandboxBackend | undefined,
  signal: AbortSignal,
): Promise<Finding[]> {
  if (config.agent.name !== 'command' || !config.agent.install) return [];
  if (!task || !backend) return [{ check: 'agent', status: 'absent', detail: 'agent.install was not run' }];
  return [await examine('agent', () => checkAgentInstall(config, task, backend, signal))];
}

async function examineAgent(
  { agent }: Config,
  isOffline: boolean | undefined,
  signal: AbortSignal,
): Promise<Finding[]> {
  if (!isCli(agent)) return [];
  return [await examine('agent', () => describeRelease(agent, isOffline, signal))];
}

async function examineModels(config: Config, isOffline: boolean | undefined, signal: AbortSignal): Promise<Finding[]> {
  const describe = async (settings: ModelSettings) => {
    const state = isOffline ? 'was not called' : await callWithTool(settings, signal);
    const price = settings.price ? '' : '; it has no price set, so costs will show as unknown';
    return `${settings.name} at ${new URL(settings.baseUrl).host} ${state}${price}`;
  };
  const findings: Finding[] = [];
  for (const role of ROLES.filter((each) => each === 'agent' || config[each]?.model)) {
    let fallbacks: readonly ModelSettings[] = [];
    const finding = await examine(role === 'agent' ? 'model' : role, async () => {
      const settings = modelSettings(config, role);
      fallbacks = settings.fallbacks ?? [];
      const spoken = role === 'agent' ? protocolOf(config.agent) : undefined;
      return describe(spoken ? { ...settings, api: spoken, isAgentsApi: true } : settings);
    });
    findings.push(finding);
    if (role === 'agent' && finding.status === 'ok') {
      // With no model of their own, the debugger and evolver call this one, but in ahe's protocol.
      const settings = modelSettings(config, role);
      const sharer = ROLES.find((each) => each !== 'agent' && !config[each]?.model);
      if (sharer && (protocolOf(config.agent) ?? settings.api) !== settings.api)
        findings.push(await examine(sharer, () => describe(settings)));
    }
    for (const fallback of fallbacks) findings.push(await examine('fallback', () => describe(fallback)));
  }
  return findings;
}

async function callWithTool(settings: ModelSettings, signal: AbortSignal): Promise<string> {
  const timeoutMs = Math.min(settings.timeoutMs, PROBE_TIMEOUT_MS);
  const model = connectModel({ ...settings, retries: 0, timeoutMs, fallbacks: undefined });
  const { message } = await ping(model, { signal, onUsage() {} });
  if (message.toolCalls.length > 0) return 'answers and calls tools';
  return 'answers, but called no tool when asked to: check that the server has tool calling on';
}

async function examine(check: string, probe: () => Promise<string>): Promise<Finding> {
  try {
    return { check, status: 'ok', detail: await probe() };
  } catch (error) {
    if (!(error instanceof UserFacingError || error instanceof ModelError)) throw error;
    return { check, status: 'failed', detail: error.message };
  }
}

function renderFinding({ check, status, detail }: Finding): Line {
  return [
    { text: status.padEnd(8), tone: TONES[status] },
    check.padEnd(12),
    detail.replaceAll('\n', `\n${' '.repeat(20)}`),
  ];
}
