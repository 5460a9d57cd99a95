// Once, at the first attempt to finish, has the agent check its work against the task as written.
import type { Middleware } from 'ahe/harness';

export const defaults = {
  checklist: [
    'List every requirement, with its exact names, paths and formats.',
    'Check each one by running something, not from memory or by rereading your own code.',
    'Try the edge cases that the task implies.',
    'Remove any scratch files that you made, and leave the results in place.',
  ],
  min_steps_left: 3,
};
type Params = typeof defaults;

export function checkParams({ checklist, min_steps_left }: Params): void {
  if (checklist.length === 0 || checklist.some((item) => typeof item !== 'string'))
    throw new Error('checklist must be a list of one or more sentences');
  if (min_steps_left < 1) throw new Error('min_steps_left must be 1 or more');
}

export default {
  beforeFinish(_reply, { state, params, remaining, instruction }) {
    if (state.hasAsked || remaining.steps < params.min_steps_left) return;
    state.hasAsked = true;
    const items = params.checklist.map((item) => `- ${item}`).join('\n');
    return {
      message: `Before you finish, check your work against the task, and mend what falls short.\n${items}\n\nThe task as written:\n${instruction}`,
    };
  },
} satisfies Middleware<{ hasAsked: boolean }, Params>;
