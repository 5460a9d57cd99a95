// Reasons hard to plan and to verify, and less in between. ahe lowers each effort to the one in ahe.yaml.
import type { Effort, Middleware, ToolCall } from 'ahe/harness';

export const defaults = {
  plan_effort: 'max' as Effort,
  build_effort: 'medium' as Effort,
  verify_effort: 'max' as Effort,
  plan_steps: 3,
  verify_steps: 3,
};
type Params = typeof defaults;

const EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'];
const EDITING_TOOL = /write|edit|replace|patch|create|insert|append/i;
const EDITING_COMMAND = /(?<![2=>-])>>? *(?!\/dev\/)[\w./"'~$]|\b(tee|patch|git apply|(sed|perl) +-\w*i)\b/;
const TEST_COMMAND =
  /(^|[;&|(\n]) *(npx |uv run |python[\d.]* -m )?(pytest|unittest|jest|vitest|rspec|ctest|diff|cmp|(npm|pnpm|yarn|go|cargo|make|mvn|\S*gradlew?)( run)? (test|check))\b/;

export function checkParams(params: Params): void {
  for (const name of ['plan_effort', 'build_effort', 'verify_effort'] as const)
    if (!EFFORTS.includes(params[name])) throw new Error(`${name} must be one of ${EFFORTS.join(', ')}`);
  if (params.plan_steps < 0 || params.verify_steps < 0)
    throw new Error('plan_steps and verify_steps must be 0 or more');
}

// The phases only move forward, since a change of effort can spoil the provider's prompt cache.
export default {
  async wrapModelCall(request, next, { state, params, step, remaining }) {
    let effort = step < params.plan_steps && !state.hasEdited ? params.plan_effort : params.build_effort;
    if (state.isVerifying || remaining.steps <= params.verify_steps) effort = params.verify_effort;
    const reply = await next(request, { effort });
    if (reply.toolCalls.length === 0) state.isVerifying = true;
    return reply;
  },

  async wrapToolCall(call, next, { state }) {
    const result = await next(call);
    state.hasEdited ||= EDITING_TOOL.test(call.name) || runs(EDITING_COMMAND, call);
    if (state.hasEdited && !result.isError && runs(TEST_COMMAND, call)) state.isVerifying = true;
    return result;
  },
} satisfies Middleware<{ hasEdited: boolean; isVerifying: boolean }, Params>;

function runs(pattern: RegExp, { arguments: { command } }: ToolCall): boolean {
  return typeof command === 'string' && pattern.test(command);
}
