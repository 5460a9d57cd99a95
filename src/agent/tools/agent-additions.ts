import type { NamedMiddleware } from '../loop/middleware.js';
import type { AgentTool } from './tools.js';

/** What one component adds to an agent. */
export interface AgentAdditions {
  /** A section of the system prompt. */
  rules?: string;
  tools?: readonly AgentTool[];
  middleware?: readonly NamedMiddleware[];
  close?(): Promise<void>;
}
