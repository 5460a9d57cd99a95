// What tools and middleware are written against. Published as `ahe/harness`; docs/harness.md is its guide.

export interface ToolCall {
  id: string;
  name: string;
  arguments: Record<string, unknown>;
}

export interface ToolResult {
  /** What the model reads. */
  content: string;
  isError?: boolean;
}

export interface ToolDefinition {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
}

export interface Reply {
  role: 'assistant';
  content: string;
  toolCalls: ToolCall[];
}

export type Message = { role: 'user'; content: string } | Reply | { role: 'tool'; toolCallId: string; content: string };

export interface ModelRequest {
  messages: readonly Message[];
  tools: readonly ToolDefinition[];
}

export interface ExecOptions {
  timeoutSec?: number;
  cwd?: string;
  env?: Record<string, string>;
  stdin?: string;
}

export interface ExecResult {
  stdout: string;
  stderr: string;
  exitCode: number;
  timedOut: boolean;
}

/** The part of the context that every tool and middleware of a trial shares. */
export interface RunContext {
  readonly instruction: string;
  readonly workdir: string;
  /** Steps used so far: one for each model call, or reply given in the model's place. */
  readonly step: number;
  /** `tokens` is null when tokens are not limited. */
  readonly remaining: { steps: number; seconds: number; tokens: number | null };
  readonly messages: readonly Message[];
  exec(command: string, options?: ExecOptions): Promise<ExecResult>;
  readFile(path: string): Promise<string>;
  writeFile(path: string, content: string): Promise<void>;
  /** One question to the fixed model, outside the conversation. It counts as a step. */
  askModel(prompt: string, options?: { system?: string }): Promise<string>;
  sleep(milliseconds: number): Promise<void>;
  log(text: string): void;
}

export interface Context<State = Record<string, unknown>, Params = Record<string, unknown>> extends RunContext {
  /** From this entry in `code_agent.yaml`. */
  readonly params: Params;
  /** Starts empty in each trial, and belongs to this entry alone. */
  readonly state: Partial<State>;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a hook with nothing to say has no return statement.
type Maybe<Effect> = Effect | void | Promise<Effect | void>;

/** Text that the model reads next, as if from the user. */
export interface Say {
  message?: string;
}

export interface Hooks<Ctx> {
  beforeAgent?(ctx: Ctx): Maybe<Say & { rules?: string }>;
  beforeModel?(ctx: Ctx): Maybe<Say & { messages?: readonly Message[] }>;
  wrapModelCall?(request: ModelRequest, next: (request: ModelRequest) => Promise<Reply>, ctx: Ctx): Promise<Reply>;
  afterModel?(reply: Reply, ctx: Ctx): Maybe<Say & { reply?: Reply }>;
  wrapToolCall?(call: ToolCall, next: (call: ToolCall) => Promise<ToolResult>, ctx: Ctx): Promise<ToolResult>;
  /** A message keeps the agent working. */
  beforeFinish?(reply: Reply, ctx: Ctx): Maybe<Say>;
}

export type Middleware<State = Record<string, unknown>, Params = Record<string, unknown>> = Hooks<
  Context<State, Params>
>;

export type Tool<Arguments = Record<string, unknown>> = (
  args: Arguments,
  ctx: Context,
) => string | ToolResult | Promise<string | ToolResult>;
