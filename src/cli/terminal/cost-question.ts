import type { AskAboutCost } from '../../run/budget/confirm-cost.js';
import { count } from '../../support/text/text.js';
import type { Invocation } from '../invocation.js';
import { askToChoose } from './ask.js';

const ANSWERS = new Map(Object.entries({ y: true, yes: true, n: false, no: false }));

/** Undefined where there is nobody to ask. */
export function createCostQuestion({ terminal, signal }: Invocation): AskAboutCost | undefined {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return undefined;
  return ({ usd, spent_usd: spent, trials, is_assumed }) => {
    const basis = is_assumed ? 'at an assumed size of a trial' : 'at the measured cost of a trial';
    const earlier = spent > 0 ? `, on top of the $${spent.toFixed(2)} spent so far` : '';
    const text = `This run has no budget. Its ${count(trials, 'trial')} to come would cost about $${usd.toFixed(2)} ${basis}${earlier}.`;
    const prompt = [{ text: 'Go on?', tone: 'bold' }, ' [y]es, [N]o: '] as const;
    const preamble = [[{ text, tone: 'yellow' }]] as const;
    return askToChoose(terminal, { preamble, prompt, answers: ANSWERS, otherwise: false }, signal);
  };
}
