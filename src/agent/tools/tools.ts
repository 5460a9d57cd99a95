// What a tool is and how a call of one is checked and run. The files beside this one supply ahe's own tools.
import type { CodeOrigin, HarnessTool } from '../../harness/load/bindings.js';
import { Schema } from '../../support/formats/schema.js';
import { bullets, didYouMean } from '../../support/text/text.js';
import type { RunContext, ToolCall, ToolDefinition, ToolResult } from '../api.js';
import { TrialThread } from '../isolate/worker/trial-thread.js';
import { AgentStop } from '../loop/ending.js';
import type { LimitTracker } from '../loop/limit-tracker.js';

/** Only these can make a check take more than the schema's size times the arguments'. */
const MAY_NOT_END = /"(pattern|patternProperties|format|uniqueItems|\$\w*[rR]ef)"/;

/** The call that a tool is running for. Workspace code never sees it. */
export interface CallScope {
  callId: string;
  limitTracker: LimitTracker;
  signal: AbortSignal;
}

export interface AgentTool extends ToolDefinition {
  origin: CodeOrigin;
  /** It changes nothing, so neighbouring calls of such tools run at the same time. */
  readOnly?: boolean;
  /** It may change things, yet neighbouring calls of this one tool run at the same time. */
  isConcurrent?: boolean;
  /** What one of ahe's own tools does to the machine. */
  access?: HarnessTool['access'] | 'none';
  /** The workspace file of a `.py` or `.sh` tool. */
  script?: string;
  run(args: Record<string, unknown>, ctx: RunContext, scope: CallScope): Promise<ToolResult>;
}

/** Thrown by a tool of ahe's own, to tell the model what to correct. */
export class ToolError extends Error {}

/** A tool that runs in ahe itself, and never in a sandbox. */
export function hostTool<Arguments>(
  definition: ToolDefinition & Pick<AgentTool, 'readOnly'>,
  run: (args: Arguments, ctx: RunContext, scope: CallScope) => string | Promise<string>,
): AgentTool {
  return {
    ...definition,
    origin: 'ahe',
    access: 'none',
    async run(args, ctx, scope) {
      try {
        return { content: await run(args as Arguments, ctx, scope), isError: false };
      } catch (error) {
        if (error instanceof ToolError) return { content: error.message, isError: true };
        throw error;
      }
    },
  };
}

/** Splits a reply's calls, in order, into those that may run at the same time. */
export function concurrentBatches<Call extends ToolCall>(
  calls: readonly Call[],
  tools: readonly AgentTool[],
): Call[][] {
  const batches: Call[][] = [];
  let previous: AgentTool | undefined;
  for (const call of calls) {
    const tool = tools.find(({ name }) => name === call.name);
    const isAlongside = tool?.isConcurrent ? tool === previous : tool?.readOnly && previous?.readOnly;
    if (isAlongside) batches.at(-1)?.push(call);
    else batches.push([call]);
    previous = tool;
  }
  return batches;
}

const checkers = new WeakMap<object, Schema<unknown>>();

/** A call that does not fit its tool is not run: the model is told how to correct it. */
export async function runToolCall(
  tools: readonly AgentTool[],
  call: ToolCall,
  ctx: RunContext,
  scope: CallScope,
): Promise<ToolResult> {
  const tool = tools.find(({ name }) => name === call.name);
  if (!tool) {
    const names = tools.map(({ name }) => name);
    const hint = didYouMean(call.name, names) ?? `The tools are: ${names.join(', ')}.`;
    return { content: `There is no tool named ${call.name}. ${hint}`, isError: true };
  }
  const problems = await argumentProblems(tool, call.arguments, scope.limitTracker);
  if (problems.length === 0) return tool.run(call.arguments, ctx, scope);
  return { content: `${tool.name} was not run. Fix its arguments:\n${bullets(problems)}`, isError: true };
}

export async function argumentProblems(tool: AgentTool, args: unknown, limitTracker: LimitTracker): Promise<string[]> {
  const { name, origin, inputSchema } = tool;
  const { $schema: _dialect, ...keywords } = inputSchema;
  const checker = checkers.get(inputSchema) ?? new Schema(keywords);
  checkers.set(inputSchema, checker);
  try {
    const schema = JSON.stringify(keywords);
    if (origin === 'ahe' || !MAY_NOT_END.test(schema)) return checker.problems(args);
    const problems = await TrialThread.of(limitTracker).run('check', [schema, JSON.stringify(args)]);
    if (problems) return problems;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  throw new AgentStop('harness_crash', `checking arguments against the input_schema of ${name} does not end`);
}
