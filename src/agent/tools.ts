import { TOO_SLOW, withinTime } from '../support/bounded.js';
import { Schema } from '../support/schema.js';
import { bullets, didYouMean } from '../support/text.js';
import type { RunContext, ToolCall, ToolDefinition, ToolResult } from './api.js';
import { Halt } from './ending.js';

const CHECK_LIMIT_MS = 5000;

export interface AgentTool extends ToolDefinition {
  run(args: Record<string, unknown>, ctx: RunContext): Promise<ToolResult>;
}

/** Thrown by a tool of ahe's own, to tell the model what to mend. */
export class Refusal extends Error {}

/** A tool that runs in ahe itself, for the debugger and the evolver. */
export function hostTool<Arguments>(
  definition: ToolDefinition,
  run: (args: Arguments) => string | Promise<string>,
): AgentTool {
  return {
    ...definition,
    async run(args) {
      try {
        return { content: await run(args as Arguments), isError: false };
      } catch (error) {
        if (error instanceof Refusal) return { content: error.message, isError: true };
        throw error;
      }
    },
  };
}

const checkers = new WeakMap<object, Schema<unknown>>();

/** A call that does not fit its tool is not run: the model is told how to mend it. */
export async function dispatch(tools: readonly AgentTool[], call: ToolCall, ctx: RunContext): Promise<ToolResult> {
  const tool = tools.find(({ name }) => name === call.name);
  if (!tool) {
    const names = tools.map(({ name }) => name);
    const hint = didYouMean(call.name, names) ?? `The tools are: ${names.join(', ')}.`;
    return { content: `There is no tool named ${call.name}. ${hint}`, isError: true };
  }
  const problems = argumentProblems(tool, call.arguments);
  if (problems.length === 0) return tool.run(call.arguments, ctx);
  return { content: `${tool.name} was not run. Mend its arguments:\n${bullets(problems)}`, isError: true };
}

function argumentProblems({ name, inputSchema }: AgentTool, args: unknown): string[] {
  const { $schema: _dialect, ...keywords } = inputSchema;
  const checker = checkers.get(inputSchema) ?? new Schema(keywords);
  checkers.set(inputSchema, checker);
  try {
    const problems = withinTime(CHECK_LIMIT_MS, () => checker.problems(args));
    if (problems !== TOO_SLOW) return problems;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  throw new Halt('harness_crash', `checking arguments against the input_schema of ${name} does not end`);
}
