import { scoredIn } from '../policy.js';
import type { Contest, Weighing } from './contest.js';
import type { Hypothesis } from './effects.js';
import type { Ledger, Want } from './ledger.js';

/** `capped`: still unclear at its rollout cap. `unfunded`: the budget ran out. `unscored`: errors hid the answer. */
export type Answer = 'yes' | 'no' | 'capped' | 'unfunded' | 'unscored';

/** Yields the trials that it wants next, and reads them from the ledger when it is resumed. */
export type Question = Generator<Want[], Answer>;

export interface Terms {
  /** The odds at which the answer is yes. With no effect they are reached at most once in that many times. */
  yes: number;
  no: number;
  cap: number;
  width: number;
}

/** A task whose trials end in errors this often is given up. */
const MOST_ERRORS = 5;
/** A trial joins a batch if it is worth this much of the best one. */
const LEAST_WORTH = 0.3;
/** Fresh trials of the reference on each task that speaks for an effect. */
const CONTROLS = 2;

/** Answers questions side by side, in shared batches, and leaves `reserve` rollouts of the budget unspent. */
export async function settle(ledger: Ledger, questions: readonly Question[], reserve = 0): Promise<Answer[]> {
  const answers: (Answer | undefined)[] = questions.map(() => undefined);
  for (;;) {
    const wants = questions.flatMap((question, index) => {
      const step = answers[index] ? undefined : question.next();
      if (step?.done) answers[index] = step.value;
      return !step || step.done ? [] : step.value;
    });
    const affordable = wants.slice(0, Math.max(0, ledger.room - reserve));
    if (!(await ledger.buy(affordable))) return answers.map((answer) => answer ?? 'unfunded');
  }
}

/** A sequential test of a hypothesis against no effect, which buys the most telling trials first. */
export function* test(contest: Contest, hypothesis: Hypothesis, { yes, no, cap, width }: Terms): Question {
  for (let bought = 0; ; ) {
    const weighing = contest.weigh(hypothesis);
    if (weighing.odds <= no) return 'no';
    const isClear = weighing.odds >= yes;
    const wants = isClear ? missingControls(contest, weighing) : bestOf(weighing.leads, Math.min(width, cap - bought));
    if (wants.length === 0) {
      if (isClear) return 'yes';
      const arms = [contest.reference, contest.challenger];
      return hypothesis.tasks.some((task) => arms.some((arm) => isHopeless({ arm, task }))) ? 'unscored' : 'capped';
    }
    bought += wants.length;
    yield wants;
  }
}

export function isHopeless({ arm, task }: Want): boolean {
  const tally = arm.tally(task);
  return tally.errors >= MOST_ERRORS + scoredIn(tally);
}

export function bestOf(leads: Weighing['leads'], most: number): Want[] {
  const open = leads.filter((lead) => !isHopeless(lead)).slice(0, Math.max(0, most));
  return open.filter(({ worth }) => worth > LEAST_WORTH * (open[0]?.worth ?? 0));
}

/** The trials that prompted a change were picked for failing, so no effect is believed on them alone. */
export function missingControls({ reference, challenger }: Contest, { findings }: Weighing): Want[] {
  return findings
    .filter(({ chance, isWitness }) => isWitness && chance > 0.5)
    .filter(({ task }) => scoredIn(reference.tally(task)) < Math.min(CONTROLS, scoredIn(challenger.tally(task))))
    .map(({ task }) => ({ arm: reference, task }))
    .filter((want) => !isHopeless(want));
}
