import { OutageWait } from './outage-wait.js';
import { Throttle } from './throttle.js';

/** What all the calls to one model on one server share. Vendors set their limits for each model. */
export interface ProviderState {
  throttle: Throttle;
  outageWait: OutageWait;
  /** Once a reply has had a finish reason, one that lacks it was broken off. Unknown at first. */
  givesFinishReasons?: boolean;
  /** Shared with the server's other models. Until one has answered, the address may be wrong. */
  server: { hasAnswered: boolean };
}

/** The providers of one command. Models that are connected with the same one back off and wait together. */
export class ProviderStates {
  readonly #servers = new Map<string, { hasAnswered: boolean; models: Map<string, ProviderState> }>();

  of(address: string, model: string): ProviderState {
    const server = this.#servers.get(address) ?? { hasAnswered: false, models: new Map<string, ProviderState>() };
    const provider = server.models.get(model) ?? { throttle: new Throttle(), outageWait: new OutageWait(), server };
    this.#servers.set(address, server);
    server.models.set(model, provider);
    return provider;
  }
}
