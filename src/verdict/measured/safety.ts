// The last stage: the changes that proved themselves are swept together, until a set of them does no harm.

import { sum } from '../intervals.js';
import { idsOf, type Lab } from '../policy.js';
import { Contest, type Weighing, witnessesOf } from './contest.js';
import { anyHarm, type Hypothesis, onNamed } from './effects.js';
import { type Entry, gainsOf, type Setback } from './entry.js';
import type { Ledger } from './ledger.js';
import { type Answer, settle, type Terms, test } from './question.js';
import { HARM_ODDS, outweighs, sweep } from './sweep.js';

const BLAME: Terms = { yes: 10, no: 0.15, cap: 24, width: 3 };
export const CRITICAL: Terms = { yes: 20, no: 0.1, cap: 20, width: 2 };
/** A critical task that seldom passes cannot be cleared outright, so at its cap it counts only from these odds. */
const SUSPECT_ODDS = 3;
const SIZING_TRIALS = 3;
/** A change is kept beside a stronger one only if this share of its gain is its own. */
const LEAST_OWN_SHARE = 0.35;

export interface Clearance {
  /** The kept changes together, against the incumbent. */
  contest: Contest;
  /** The tasks that they are shown to lose. */
  losses: string[];
}

export async function clear(entries: readonly Entry[], ledger: Ledger, lab: Lab): Promise<Clearance> {
  const { tasks } = ledger.round;
  for (;;) {
    const contenders = entries.filter(({ merit, setback }) => merit === 'yes' && !setback);
    const { chosen, gain, passedOver } = await choose(contenders, lab);
    const contest = new Contest(ledger, ledger.incumbent, ledger.arm(idsOf(chosen)));
    const atRisk = chosen.flatMap((entry) => entry.atRisk);
    const { answer, harm } =
      chosen.length > 0 ? await inspect(ledger, contest, anyHarm(tasks, atRisk), gain) : { answer: 'no' as const };
    if (answer === 'no' || !harm) {
      for (const [entry, setback] of passedOver) entry.setback = setback;
      const evidence = harm && contest.weigh(harm);
      return { contest, losses: evidence && evidence.odds >= HARM_ODDS ? witnessesOf(evidence) : [] };
    }
    if (answer === 'yes' && (await sizeUpGain(chosen, ledger, contest.weigh(harm)))) continue;
    await blame(chosen, { ledger, contest, harm, answer });
  }
}

/** The screen stops once some gain is sure. How large it is matters only when it might outweigh a loss. */
async function sizeUpGain(bundle: readonly Entry[], ledger: Ledger, loss: Weighing): Promise<boolean> {
  const named = bundle.flatMap(({ contest, expectedFixes }) =>
    expectedFixes.map((task) => ({ arm: contest.challenger, task })),
  );
  const wants = named.filter(({ arm, task }) => arm.observations(task).length < SIZING_TRIALS);
  return outweighs(new Set(named.map(({ task }) => task)).size, loss) && ledger.buy(wants);
}

/** The race between rivals: the strongest goes first, and each other joins if it can and still adds to the gain. */
async function choose(contenders: readonly Entry[], lab: Lab) {
  const ranked = contenders
    .map((entry) => ({ entry, gains: gainsOf(entry) }))
    .map((each) => ({ ...each, total: sum([...each.gains.values()]) }))
    .sort(
      (a, b) =>
        a.entry.contest.reference.changes.length - b.entry.contest.reference.changes.length || b.total - a.total,
    );
  const chosen: Entry[] = [];
  const covered = new Map<string, number>();
  const passedOver = new Map<Entry, Setback>();
  for (const { entry, gains, total } of ranked) {
    const together = idsOf([...chosen, entry]);
    const own = sum([...gains].map(([task, gain]) => Math.max(0, gain - (covered.get(task) ?? 0))));
    const support = entry.contest.reference.changes;
    if (!support.every((id) => together.includes(id))) passedOver.set(entry, { kind: 'unsupported' });
    else if (
      (await lab.standing(together)).length < together.length ||
      (!support.length && own < LEAST_OWN_SHARE * total)
    )
      passedOver.set(entry, { kind: 'outdone', by: idsOf(chosen) });
    else {
      chosen.push(entry);
      for (const [task, gain] of gains) covered.set(task, Math.max(gain, covered.get(task) ?? 0));
    }
  }
  return { chosen, passedOver, gain: sum([...covered.values()]) };
}

async function inspect(ledger: Ledger, contest: Contest, harm: Hypothesis, gain: number) {
  const [answer = 'unfunded'] = await settle(ledger, [sweep(ledger, contest, harm, gain)]);
  return (answer === 'no' && (await inspectCritical(ledger, contest))) || { answer, harm };
}

/** No gain makes up for a critical task, so each that has ever passed must be cleared. Returns the worst that is not. */
export async function inspectCritical(ledger: Ledger, contest: Contest) {
  const tasks = ledger.round.criticalTasks.filter((task) => ledger.hasPassed(task));
  const harms = tasks.map((task) => onNamed([task], 'break'));
  const answers = await settle(
    ledger,
    harms.map((harm) => test(contest, harm, CRITICAL)),
  );
  return harms
    .map((harm, index) => ({ harm, answer: answers[index] ?? 'unfunded', odds: contest.weigh(harm).odds }))
    .filter(({ answer, odds }) => odds > (answer === 'capped' ? SUSPECT_ODDS : 1))
    .sort((a, b) => b.odds - a.odds)[0];
}

/** Sets back at least one change of a bundle that was not cleared. */
async function blame(
  bundle: readonly Entry[],
  { ledger, contest, harm, answer }: { ledger: Ledger; contest: Contest; harm: Hypothesis; answer: Answer },
): Promise<void> {
  const evidence = contest.weigh(harm);
  const weakest = bundle.at(-1);
  if (!weakest) return;
  if (bundle.length === 1 || answer === 'unfunded' || answer === 'unscored') {
    weakest.setback =
      answer === 'yes' ? { kind: 'harmful', contest, evidence } : { kind: 'suspect', contest, evidence, answer };
    return;
  }
  const answers = await settle(
    ledger,
    bundle.map((entry) => test(entry.contest, evidence.narrowed, BLAME)),
  );
  const findings = bundle.map((entry) => ({ entry, own: entry.contest.weigh(evidence.narrowed) }));
  const guilty = findings.filter((_, index) => answers[index] === 'yes');
  for (const { entry, own } of guilty) entry.setback = { kind: 'harmful', contest: entry.contest, evidence: own };
  if (guilty.length > 0) return;
  if (answer === 'yes' && answers.every((each) => each === 'no')) {
    weakest.setback = { kind: 'clashing', contest, evidence };
    return;
  }
  const { entry } = findings.reduce((most, each) => (each.own.odds > most.own.odds ? each : most));
  entry.setback = { kind: 'suspect', contest, evidence, answer: ledger.room > 0 ? 'capped' : 'unfunded' };
}
