// Runs a task that has a compose file. Each trial gets a project of its own, made from a file that was first checked for
// settings that could reach the host.

import { setTimeout as sleep } from 'node:timers/promises';
import type Docker from 'dockerode';
import { MAX_TIMER_MS } from '../../../support/async/timers.js';
import { endOfLog } from '../../../support/text/build-log.js';
import { listSome, oneLine } from '../../../support/text/text.js';
import { IMAGE_PATHS } from '../../image-sandbox.js';
import { type Network, SandboxError, ServicesError } from '../../sandbox.js';
import { ShellSandbox } from '../../shell/shell-sandbox.js';
import { ContainerMachine } from '../container/container.js';
import { NetworkSwitch, noAddressesError } from '../container/network.js';
import { engineFailure, withEngineTimeout } from '../engine/engine.js';
import { SANDBOX_LABEL } from '../leftovers.js';
import { type ComposeCli, lastLine } from './cli.js';
import { copyToEngine, mountedPaths } from './copies.js';
import { type ComposeModel, MAIN_SERVICE } from './model.js';
import { type ProjectSettings, planProject, servicesWithInternet } from './plan.js';

const SERVICE_LABEL = 'com.docker.compose.service';
const POLL_MS = 200;
const SHOWN_LOG_LINES = 30;

interface ServiceContainer {
  service: string;
  container: Docker.Container;
  details: Docker.ContainerInspectInfo;
}

/** One trial's services. All that it makes bears the trial's labels, by which it is removed. */
export class ComposeProject {
  readonly #switch: NetworkSwitch;
  readonly #shells = new Map<string, ShellSandbox>();

  constructor(
    private readonly docker: Docker,
    private readonly cli: ComposeCli,
    private readonly model: ComposeModel,
    private readonly trial: Omit<ProjectSettings, 'copies'>,
  ) {
    this.#switch = new NetworkSwitch(docker, trial.name, trial.labels);
  }

  /** Returns when every service is healthy, runs with no health check, or has finished well. */
  async start(signal: AbortSignal): Promise<void> {
    const { name, labels, images, environment } = this.trial;
    const holder = { name: `${name}-copies`, image: images[MAIN_SERVICE]?.id ?? '', labels };
    const copies = await copyToEngine(this.docker, mountedPaths(this.model), environment.contextDir, holder);
    const plan = planProject(this.model, { ...this.trial, copies });
    const deadline = AbortSignal.timeout(Math.min(Math.ceil(environment.buildTimeoutMs), MAX_TIMER_MS));
    const timedSignal = AbortSignal.any([signal, deadline]);
    const up = async (mode: string) => {
      const args = ['up', mode, '--no-build', '--no-recreate', '--pull', 'never'];
      const { ok, log } = await this.cli.apply(name, plan, args, timedSignal);
      if (!ok) throw noAddressesError(log) ?? (await this.#failure(oneLine(lastLine(log), 500), hasFailed));
    };
    try {
      if (environment.switchesNetwork && environment.network === 'public') {
        await up('--no-start');
        await this.setNetwork('public');
      }
      await up('--detach');
      await this.#untilReady(timedSignal);
    } catch (error) {
      if (!deadline.aborted || signal.aborted) throw error;
      const late = `they were not ready in ${environment.buildTimeoutMs / 1000} s (environment.build_timeout_sec)`;
      throw await this.#failure(late, (each) => hasFailed(each) || this.#isAwaited(each));
    }
  }

  async setNetwork(network: Network): Promise<void> {
    const withInternet = servicesWithInternet(this.model);
    const containers = (await this.#containers()).filter(({ service }) => withInternet.includes(service));
    await Promise.all(containers.map(({ container }) => this.#switch.set(container, network)));
  }

  /** Runs commands in a service, as its own user and in its own folder. They end when its container does. */
  async shellIn(service: string): Promise<ShellSandbox> {
    const each = (await this.#containers()).find((each) => each.service === service);
    if (each?.details.State.Running) {
      const { User, WorkingDir } = each.details.Config;
      const machine = new ContainerMachine(each.container, User || 'root');
      const sandbox =
        this.#shells.get(service) ?? new ShellSandbox(machine, { ...IMAGE_PATHS, workdir: WorkingDir || '/' });
      this.#shells.set(service, sandbox);
      return sandbox;
    }
    const known = Object.keys(this.model.services);
    const cause = known.includes(service) ? 'is not running' : `is not one of its services: ${listSome(known)}`;
    throw new SandboxError(`In the compose file of ${this.trial.environment.name}, "${oneLine(service)}" ${cause}.`);
  }

  /** `up --wait` would take a service that does its job and ends for a failure. */
  async #untilReady(signal: AbortSignal): Promise<void> {
    for (;;) {
      const containers = await this.#containers();
      if (containers.some(hasFailed)) throw await this.#failure('one has failed', hasFailed);
      if (!containers.some(isStarting)) return;
      await sleep(POLL_MS, undefined, { signal });
    }
  }

  #isAwaited(each: ServiceContainer): boolean {
    const mustEnd = Object.values(this.model.services).some(
      ({ depends_on }) => depends_on?.[each.service]?.condition === 'service_completed_successfully',
    );
    return isStarting(each) || (mustEnd && each.details.State.Running);
  }

  async #containers(): Promise<ServiceContainer[]> {
    const filters = { label: [`${SANDBOX_LABEL}=${this.trial.name}`, `com.docker.compose.project=${this.trial.name}`] };
    const inspect = async ({ Id, Labels }: Docker.ContainerInfo) => {
      const container = this.docker.getContainer(Id);
      return { service: Labels[SERVICE_LABEL] ?? '', container, details: await container.inspect() };
    };
    const list = async () => Promise.all((await this.docker.listContainers({ all: true, filters })).map(inspect));
    return withEngineTimeout(list).catch((error) => {
      throw engineFailure(`list the services of ${this.trial.environment.name}`, error);
    });
  }

  async #failure(cause: string, isToBlame: (each: ServiceContainer) => boolean): Promise<SandboxError> {
    const blamed = (await this.#containers()).filter(isToBlame);
    const reports = await Promise.all(blamed.map(describeService));
    const summary = `The services of ${this.trial.environment.name} did not start: ${cause}.`;
    return new ServicesError([summary, ...reports].join('\n'), blamed.some(hasFailed));
  }
}

function hasFailed({ service, details: { State } }: ServiceContainer): boolean {
  if (State.Status === 'exited') return State.ExitCode !== 0 || service === MAIN_SERVICE;
  return !State.Restarting && State.Health?.Status === 'unhealthy';
}

function isStarting({ details: { State } }: ServiceContainer): boolean {
  return State.Restarting || (State.Running && State.Health?.Status === 'starting');
}

async function describeService({ service, container, details: { State, Config } }: ServiceContainer): Promise<string> {
  const check = State.Health?.Log?.at(-1)?.Output;
  const state =
    State.Status === 'running'
      ? `is ${State.Health?.Status ?? 'still running'}${check?.trim() ? ` (${oneLine(check, 300)})` : ''}`
      : `exited with code ${State.ExitCode}`;
  const bytes = await withEngineTimeout(() => container.logs({ stdout: true, stderr: true, tail: SHOWN_LOG_LINES }));
  const log = endOfLog(Config.Tty ? String(bytes) : unframe(bytes));
  return `Service ${service} ${state}. ${log ? `Its log ends:\n${log}` : 'Its log is empty.'}`;
}

/** Each piece of a log follows 8 bytes, of which the last 4 are its length. */
function unframe(bytes: Buffer): string {
  const pieces: Buffer[] = [];
  for (let at = 0; at + 8 <= bytes.length; at += 8 + bytes.readUInt32BE(at + 4)) {
    pieces.push(bytes.subarray(at + 8, at + 8 + bytes.readUInt32BE(at + 4)));
  }
  return Buffer.concat(pieces).toString();
}
