// What tools and middleware are written against. Published as `ahe/harness`; docs/reference/harness.md is its guide.

export interface ToolCall {
  id: string;
  name: string;
  arguments: Record<string, unknown>;
}

export interface Image {
  mediaType: 'image/png' | 'image/jpeg' | 'image/gif' | 'image/webp';
  /** Base64. */
  data: string;
}

export interface ToolResult {
  /** What the model reads. */
  content: string;
  /** Left out for a model that takes none. */
  images?: Image[];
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

export type Message =
  { role: 'user'; content: string } | Reply | { role: 'tool'; toolCallId: string; content: string; images?: Image[] };

export interface ModelRequest {
  messages: readonly Message[];
  tools: readonly ToolDefinition[];
}

export type Effort = 'none' | 'minimal' | 'low' | 'medium' | 'high' | 'xhigh' | 'max';

/** How one call is made. It stays within what `ahe.yaml` allows. */
export interface CallChoice {
  /** Lowered to `model.reasoning_effort`, and ignored when that is not set. */
  effort?: Effort;
  /** Asks one of `model.fallbacks`, counted from 1. Allowed only once the main model has failed in this trial. */
  fallback?: number;
}

/** What `next` throws in `wrapModelCall`. Only `context_length` may be answered without a model. */
export interface ModelFailure extends Error {
  code: 'context_length' | 'unavailable' | 'rejected';
  /** The HTTP status of the last attempt, if it had one. */
  status?: number;
}

export interface ModelFacts {
  /** The window, or null when `model.context_tokens` is not set. */
  contextTokens: number | null;
  /** About how many tokens the next request holds. */
  historyTokens: number;
  /** `model.reasoning_effort`. */
  effort: string | null;
  /** How many `model.fallbacks` there are. */
  fallbacks: number;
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
  readonly model: ModelFacts;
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

export type CallModel = (request: ModelRequest, choice?: CallChoice) => Promise<Reply>;

export interface Hooks<Ctx> {
  beforeAgent?(ctx: Ctx): Maybe<Say & { rules?: string }>;
  beforeModel?(ctx: Ctx): Maybe<Say & { messages?: readonly Message[] }>;
  wrapModelCall?(request: ModelRequest, next: CallModel, ctx: Ctx): Promise<Reply>;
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
