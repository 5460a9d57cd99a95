import { protocolOf } from '../../config/agent.js';
import type { Config } from '../../config/config.js';
import { modelSettings } from '../../config/models/models.js';
import { connectModel } from '../../model/connect.js';
import type { ModelSettings } from '../../model/model.js';
import { ping } from '../../model/ping.js';
import { ROLES } from '../../support/events.js';
import { type CheckOptions, type DoctorCheck, runCheck } from './check.js';

const PROBE_TIMEOUT_MS = 120_000;

/** Checks the model of each role that has one of its own, and each of their fallbacks. */
export async function checkModels(config: Config, { isOffline, signal }: CheckOptions): Promise<DoctorCheck[]> {
  const describe = async (settings: ModelSettings) => {
    const state = isOffline ? 'was not called' : await callWithTool(settings, signal);
    const price = settings.price ? '' : '; it has no price set, so costs will show as unknown';
    return `${settings.name} at ${new URL(settings.baseUrl).host} ${state}${price}`;
  };
  const checks: DoctorCheck[] = [];
  for (const role of ROLES.filter((each) => each === 'agent' || config[each]?.model)) {
    let fallbacks: readonly ModelSettings[] = [];
    const check = await runCheck(role === 'agent' ? 'model' : role, async () => {
      const settings = modelSettings(config, role);
      fallbacks = settings.fallbacks ?? [];
      const agentsApi = role === 'agent' ? protocolOf(config.agent) : undefined;
      return describe(agentsApi ? { ...settings, api: agentsApi, isAgentsApi: true } : settings);
    });
    checks.push(check);
    if (role === 'agent' && check.status === 'ok') {
      // With no model of their own, the debugger and the Evolve Agent call this one, but in ahe's protocol.
      const settings = modelSettings(config, role);
      const roleWithoutModel = ROLES.find((each) => each !== 'agent' && !config[each]?.model);
      if (roleWithoutModel && (protocolOf(config.agent) ?? settings.api) !== settings.api)
        checks.push(await runCheck(roleWithoutModel, () => describe(settings)));
    }
    for (const fallback of fallbacks) checks.push(await runCheck('fallback', () => describe(fallback)));
  }
  return checks;
}

async function callWithTool(settings: ModelSettings, signal: AbortSignal): Promise<string> {
  const timeoutMs = Math.min(settings.timeoutMs, PROBE_TIMEOUT_MS);
  const model = connectModel({ ...settings, retries: 0, timeoutMs, fallbacks: undefined });
  const { message } = await ping(model, { signal, onUsage() {} });
  if (message.toolCalls.length > 0) return 'answers and calls tools';
  return 'answers, but called no tool when asked to: check that the server has tool calling on';
}
