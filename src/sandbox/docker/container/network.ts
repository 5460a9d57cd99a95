import type Docker from 'dockerode';
import { messageOf } from '../../../support/errors.js';
import { type Network, SandboxError } from '../../sandbox.js';
import { engineFailure, engineStatusOf, withEngineTimeout } from '../engine/engine.js';

const NO_ADDRESSES = /non-overlapping IPv4 address pool|address pools have been fully subnetted/;

/** The error for an engine that can make no more networks, if that is what `message` says. */
export function noAddressesError(message: string): SandboxError | undefined {
  if (!NO_ADDRESSES.test(message)) return undefined;
  return new SandboxError(
    'Docker has no addresses left for another network: by default it has about 30, and each trial with sidecars ' +
      'takes one or more. Lower --concurrency, run `ahe clean`, or add ' +
      '"default-address-pools": [{"base": "10.200.0.0/16", "size": 26}] to daemon.json and restart Docker.',
  );
}

/** Plugs a sandbox's containers into the outside and out of it. Their other networks, and loopback, stay as they are. */
export class NetworkSwitch {
  #publicNetwork?: Promise<string>;

  constructor(
    private readonly docker: Docker,
    private readonly sandboxName: string,
    private readonly labels: Record<string, string>,
  ) {}

  async set(container: Docker.Container, network: Network): Promise<void> {
    try {
      const publicNetwork = await this.publicNetwork();
      const joined = Object.keys((await withEngineTimeout(() => container.inspect())).NetworkSettings.Networks);
      const options = { Container: container.id };
      const leave = (name: string) => withEngineTimeout(() => this.docker.getNetwork(name).disconnect(options));
      if (network === 'no-network') {
        if (joined.includes(publicNetwork)) await leave(publicNetwork);
      } else if (!joined.includes(publicNetwork)) {
        // To the engine, `none` is a network, and one that allows no other.
        if (joined.includes('none')) await leave('none');
        await withEngineTimeout(() => this.docker.getNetwork(publicNetwork).connect(options));
      }
    } catch (error) {
      throw engineFailure(`change the sandbox's network to ${network}`, error);
    }
  }

  /** The default bridge, which uses up none of the engine's few address ranges. An engine may be without it. */
  publicNetwork(): Promise<string> {
    this.#publicNetwork ??= this.#findPublicNetwork();
    return this.#publicNetwork;
  }

  async #findPublicNetwork(): Promise<string> {
    try {
      return (await withEngineTimeout(() => this.docker.getNetwork('bridge').inspect())).Name;
    } catch (error) {
      if (engineStatusOf(error) !== 404) throw error;
      const Name = `${this.sandboxName}-outside`;
      await withEngineTimeout(() => this.docker.createNetwork({ Name, Labels: this.labels })).catch((error) => {
        throw noAddressesError(messageOf(error)) ?? error;
      });
      return Name;
    }
  }
}
