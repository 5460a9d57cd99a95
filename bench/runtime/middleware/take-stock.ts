// Keeps the agent's commands, and every 25 steps shows it the latest and asks what they have taught it.
import type { Middleware } from 'ahe/harness';

export default {
  afterModel({ toolCalls }, { state }) {
    state.commands = [...(state.commands ?? []), ...toolCalls.map((call) => String(call.arguments.command))].slice(-5);
  },
  beforeModel({ step, state }) {
    if (step === 0 || step % 25 !== 0) return;
    return { message: `Your last commands:\n${state.commands?.join('\n')}\nSay what they showed, and what is left.` };
  },
} satisfies Middleware<{ commands: string[] }>;
