// Says how many steps, tokens and seconds remain, a few times in a trial.
import type { Middleware, RunContext } from 'ahe/harness';

export const defaults = { at_shares_left: [1, 0.5, 0.25, 0.1], final_steps: 2 };
type Params = typeof defaults;

interface State {
  atStart: RunContext['remaining'];
  marksPassed: number;
  wasEnding: boolean;
}

export function checkParams({ at_shares_left, final_steps }: Params): void {
  if (!at_shares_left.every((share) => typeof share === 'number' && share > 0 && share <= 1))
    throw new Error('at_shares_left must be numbers above 0 and at most 1');
  if (final_steps < 0) throw new Error('final_steps must be 0 or more');
}

export default {
  beforeModel({ state, params, remaining }) {
    state.atStart ??= remaining;
    const { atStart } = state;
    const shareOf = (key: keyof typeof remaining) => (atStart[key] ? (remaining[key] ?? 0) / atStart[key] : 1);
    const scarcest = Math.min(shareOf('steps'), shareOf('seconds'), shareOf('tokens'));
    const marksPassed = params.at_shares_left.filter((share) => scarcest <= share).length;
    const isEnding = remaining.steps <= params.final_steps;
    const isDue = marksPassed > (state.marksPassed ?? 0) || (isEnding && !state.wasEnding);
    if (!isDue || remaining.steps === 0) return;
    Object.assign(state, { marksPassed, wasEnding: isEnding });

    const tokens = remaining.tokens === null ? '' : `, tokens: ${remaining.tokens}`;
    const advice = isEnding || scarcest <= 0.1 ? ' Put your best result in place now, and finish.' : '';
    return { message: `[Steps left: ${remaining.steps}${tokens}, seconds: ${remaining.seconds}.${advice}]` };
  },
} satisfies Middleware<State, Params>;
