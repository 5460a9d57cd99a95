// External agents: a vendor's CLI or the user's own command, run in the sandbox and served by a gateway.
import { posix } from 'node:path';
import type { TrialAgentSetup } from '../agent/agent.js';
import { placeInCheckout } from '../agent/checkout/checkout.js';
import { externalPlacement } from '../agent/checkout/placement.js';
import { type AgentEnding, AgentStop } from '../agent/loop/ending.js';
import { LimitTracker } from '../agent/loop/limit-tracker.js';
import type { AgentMachine } from '../agent/machine.js';
import type { PlacedHarness } from '../agent/placed-harness.js';
import { describeExecFailure, SETUP_TIMEOUT_MS } from '../agent/setup-script.js';
import { openTaskExtras } from '../agent/task-extras.js';
import { uploadFiles } from '../agent/upload.js';
import type { ExternalAgent } from '../config/agent.js';
import type { LayoutSpec } from '../harness/harness.js';
import type { Snapshot } from '../harness/snapshot.js';
import { BuildError, SandboxError } from '../sandbox/sandbox.js';
import { InputError } from '../support/errors.js';
import { redact } from '../support/secrets.js';
import { shellQuote } from '../support/text/text.js';
import { agentBundleFor, loadCli } from './bundle.js';
import { openGateway } from './gateway/gateway.js';
import { openRelay, type Relay } from './gateway/relay.js';
import { commandLaunch } from './launch/command.js';
import type { AgentLaunch, LaunchContext, TaskContext } from './launch/launch.js';
import { Relocator } from './launch/relocate.js';
import { endingOfProcess, type ProcessOutcome, recordOutput } from './outcome.js';
import { CLEAR_PROCESS_FILES, runProcess } from './process.js';

export type ExternalAgentSetup = TrialAgentSetup & {
  /** Says where a checkout keeps its harness. Without it, a checkout is a task like any other. */
  layout?: LayoutSpec;
};

/** Runs an agent that is a program of its own on one task, in a sandbox that has the agent's bundle. */
export async function runExternalAgent(
  agent: ExternalAgent,
  files: Snapshot,
  setup: ExternalAgentSetup,
): Promise<AgentEnding> {
  const { recorder, instruction, limits } = setup;
  const launchFor = await launcherOf(agent, files, setup);
  const task = await taskContextOf(setup);
  const limitTracker = new LimitTracker(limits);
  try {
    const outcome = await runThroughGateway((context) => launchFor({ ...context, task }), limitTracker, setup);
    recorder.ensureStarted(instruction);
    recordOutput(outcome, recorder);
    const ending = endingOfProcess(agent, outcome);
    recorder.end(ending.kind, ending.detail);
    return ending;
  } finally {
    limitTracker.close();
  }
}

/** Sets the sandbox up as `runExternalAgent` does, but opens no gateway. */
export async function placeExternalAgent(
  agent: ExternalAgent,
  files: Snapshot,
  setup: ExternalAgentSetup,
): Promise<PlacedHarness> {
  const launchFor = await launcherOf(agent, files, setup);
  const context = { ...launchContextOf(setup, 'http://no-model.invalid', ''), task: await taskContextOf(setup) };
  const launch = launchFor(context);
  await placeHarness(launch, setup);
  const { workspace, checkout } = context;
  // Outside a checkout, the CLIs' hooks have their paths pointed at the harness's copy.
  const relocator = checkout || agent.name === 'command' ? undefined : new Relocator(files, workspace);
  return {
    folder: checkout ?? workspace,
    variables: { ...launch.hookEnv, AHE_WORKSPACE: workspace },
    asHook: async (command) => String(relocator?.commands(command, 'command') ?? command),
  };
}

type Launcher<Known = LaunchContext> = (context: Known) => AgentLaunch;

function launchContextOf(setup: ExternalAgentSetup, origin: string, token: string): Omit<LaunchContext, 'task'> {
  const { instruction, model, layout, machine } = setup;
  const { harness: workspace, workdir, bundle = { node: 'node', programs: '' } } = machine.sandbox.paths;
  const checkout = layout && setup.checkout && workdir;
  return { instruction, model, origin, token, workspace, workdir, bundle, checkout };
}

/** The servers are tried here first, as an agent would go on without one that is down, and be scored. */
async function taskContextOf(setup: TrialAgentSetup): Promise<TaskContext> {
  const { servers, ...extras } = await openTaskExtras(setup);
  await servers?.close();
  const { sandbox, user } = setup.machine;
  const listing = servers && (await sandbox.exec('env', { timeoutMs: SETUP_TIMEOUT_MS, user, signal: setup.signal }));
  const variables = listing?.stdout.match(/^[A-Za-z_]\w*(?==)/gm) ?? [];
  return { ...extras, mcpServers: setup.taskExtras?.mcpServers ?? [], variables };
}

/** The gateway is closed by the time that this settles, so nothing left in the sandbox can reach the model. */
async function runThroughGateway(
  launchFor: Launcher<Omit<LaunchContext, 'task'>>,
  limitTracker: LimitTracker,
  setup: ExternalAgentSetup,
): Promise<ProcessOutcome> {
  const { model, recorder, emit, signal, machine, instruction } = setup;
  const { sandbox } = machine;
  const gateway = openGateway({ model, recorder, emit, signal, limitTracker });
  const mask = (text: string) => redact(text, [gateway.token, ...machine.secrets]);
  let relay: Relay | undefined;
  try {
    relay = await limitTracker.pause(() => openRelay(sandbox, (connection) => gateway.accept(connection), signal));
    const lost = new AbortController();
    relay.lost.catch((error) => lost.abort(error));
    const launch = launchFor(launchContextOf(setup, `http://127.0.0.1:${relay.port}`, gateway.token));
    await limitTracker.pause(() => placeHarness(launch, setup));

    const stop = AbortSignal.any([signal, gateway.halted, limitTracker.signal, lost.signal]);
    const result = await runProcess(machine, launch, instruction, stop);
    signal.throwIfAborted();
    return {
      exit: result && { ...result, stdout: mask(result.stdout), stderr: mask(result.stderr) },
      stoppedBy: stop.reason,
      modelFailure: gateway.lastFailure,
      calledModel: limitTracker.steps > 0,
    };
  } catch (error) {
    if (error instanceof AgentStop) return { stoppedBy: error, calledModel: false };
    throw error;
  } finally {
    await gateway.close();
    await relay?.close();
  }
}

async function launcherOf(agent: ExternalAgent, files: Snapshot, setup: TrialAgentSetup): Promise<Launcher> {
  const { sandbox, user } = setup.machine;
  if (agent.name === 'command') return (context) => commandLaunch(agent.command, files, context, sandbox.installed);
  const cli = await loadCli(agent.name);
  const program = `${shellQuote(sandbox.paths.bundle?.programs ?? '')}/${cli.program}`;
  // Loading a whole bundle would take seconds, to show no more than that Node runs.
  const check = cli.runsOnNode
    ? `NODE_OPTIONS= ${shellQuote(sandbox.paths.bundle?.node ?? 'node')} --check ${program}`
    : versionScript(program);
  const probe = await sandbox.exec(check, { timeoutMs: SETUP_TIMEOUT_MS, user, signal: setup.signal });
  if (probe.timedOut)
    throw new SandboxError(`${agentBundleFor(agent).name} did not start: ${describeExecFailure(probe)}.`);
  if (probe.exitCode !== 0) {
    throw new BuildError(
      `The task's sandbox cannot run ${agentBundleFor(agent).name}: ${describeExecFailure(probe)}. It needs ${cli.needs}.`,
    );
  }
  return (context) => {
    try {
      return cli.launch(program, files, context);
    } catch (error) {
      throw error instanceof InputError ? new AgentStop('harness_crash', error.message) : error;
    }
  };
}

/** Even this leaves folders in a CLI's home, or fails without one, so it has a home of its own. */
function versionScript(program: string): string {
  return `export HOME="$AHE_LOGS/agent/.home" XDG_CONFIG_HOME= XDG_DATA_HOME= XDG_STATE_HOME= XDG_CACHE_HOME=
mkdir -p "$HOME"; TMPDIR=$HOME ${program} --version; status=$?; rm -rf "$HOME"; exit $status`;
}

async function placeHarness(launch: AgentLaunch, setup: ExternalAgentSetup): Promise<void> {
  const { machine, signal, layout } = setup;
  for (const warning of launch.warnings ?? []) {
    setup.recorder.log(warning.message);
    setup.emit({ type: 'warning', ...warning });
  }
  await placeWorkspace(launch, machine, signal);
  if (layout && launch.inCheckout && setup.checkout === 'fresh')
    await placeInCheckout(externalPlacement(layout, launch.inCheckout, setup.fixedFiles), machine, signal);
}

/** The copy is the agent's to write in, whichever user it runs as: a CLI keeps its state there. */
async function placeWorkspace(
  { files, links }: AgentLaunch,
  { sandbox }: AgentMachine,
  signal: AbortSignal,
): Promise<void> {
  const cwd = sandbox.paths.harness;
  await uploadFiles(files, sandbox, cwd);
  const linking = [...(links ?? [])].map(
    ([link, folder]) =>
      `mkdir -p ${shellQuote(posix.dirname(link))} && ln -s ${shellQuote(folder)} ${shellQuote(link)}`,
  );
  // An earlier step may have run as another user.
  const command = [CLEAR_PROCESS_FILES, ...linking, `chmod -R a+rwX ${shellQuote(cwd)}`].join(' && ');
  const result = await sandbox.exec(command, { timeoutMs: SETUP_TIMEOUT_MS, user: 'root', cwd, signal });
  if (result.exitCode !== 0)
    throw new SandboxError(`Cannot give the agent its workspace: ${describeExecFailure(result)}.`);
}
