import type { CliAgent, ExternalAgent } from '../config/agent.js';
import { AGENT_CLIS, type CliName } from '../config/agent-clis.js';
import { type AgentBundle, NODE_ONLY_KEY } from '../sandbox/agent-bundle.js';
import { agentInstallBundle } from './agent-install/agent-install.js';
import type { CliAdapter } from './launch/launch.js';
import { installPackage, packagesSuffix, requirePackage } from './npm-package.js';

/** By its name, so that the registry can lie low enough for the config to read it. */
export async function loadCli(name: CliName): Promise<CliAdapter> {
  return (await import(`./clis/${name}.ts`)).cli;
}

export function versionOf({ name, version }: CliAgent): string {
  return version ?? AGENT_CLIS[name].testedVersion;
}

/** Throws if `agent.version` names a version that cannot be had. */
export async function describeRelease(
  { name, version }: CliAgent,
  isOffline: boolean | undefined,
  signal: AbortSignal,
): Promise<string> {
  const { testedVersion } = AGENT_CLIS[name];
  if (!version || version === testedVersion) return `${name} ${testedVersion}, the version that ahe is tested with`;
  const { packageFor } = await loadCli(name);
  if (!isOffline)
    await requirePackage(packageFor(version, { arch: process.arch === 'arm64' ? 'arm64' : 'x64' }), signal);
  return `${name} ${version} ${isOffline ? 'was not looked up' : 'can be installed'}; ahe is tested with ${testedVersion}`;
}

/** `packages` are those that the CLI would install for its harness. */
export function agentBundleFor(agent: ExternalAgent, packages: readonly string[] = []): AgentBundle {
  if (agent.name === 'command')
    return agent.install ? agentInstallBundle(agent.install) : { name: "the agent's command", key: NODE_ONLY_KEY };
  const version = versionOf(agent);
  return {
    name: `${agent.name} ${version}`,
    key: `${agent.name}-${version}${packagesSuffix(packages)}`,
    async fetch(platform, signal) {
      const { packageFor, companionsFor, unused } = await loadCli(agent.name);
      const contents = { unused, companions: companionsFor?.(platform), harness: { packages, platform } };
      return installPackage(packageFor(version, platform), contents, signal);
    },
  };
}
