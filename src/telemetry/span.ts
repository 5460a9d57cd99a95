import type { Attributes } from '@opentelemetry/api';
import type { Usage } from '../support/usage.js';

export interface Span {
  set(attributes: Attributes): void;
  /** `type` is a word from a fixed set. An error's message may quote a prompt or an output, so it is never sent. */
  fail(type: string): void;
  /** Adds to the totals of this span and of all above it. */
  addUsage(usage: Usage): void;
}
