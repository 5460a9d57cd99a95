// What the Evolve Agent is told of a try or a command.

import { hasFired, triggerOf } from '../../evaluation/firing/firing.js';
import { linkTo, type TrialResult } from '../../evaluation/store/store.js';
import type { CommandResult } from '../../evaluation/trial/command.js';
import type { HarnessOutline } from '../../harness/harness.js';
import { membersOf } from '../../harness/parts/members/members.js';
import { changedFiles } from '../../harness/snapshot.js';
import { scrub } from '../../support/secrets.js';
import { clip, count, fenced, listSome, oneLine, printable } from '../../support/text/text.js';
import { totalTokens } from '../../support/usage.js';
import { formatLink } from '../../trace/link.js';
import type { Trajectory } from '../../trace/trace.js';
import { maskSecrets } from '../mask.js';

const REASON_CHARS = 600;
const STREAM_CHARS = 6000;
/** Masking is slow, so most of what will be cut goes first. */
const MASKED_CHARS = 10 * STREAM_CHARS;
const EARLIER_TRIALS_SHOWN = 5;

export function describeTry(
  result: TrialResult,
  { trials, secrets }: { trials: readonly TrialResult[]; secrets: readonly string[] },
  firing: string,
): string {
  const reason = result.reason ? `Reason: ${oneLine(scrub(result.reason, secrets), REASON_CHARS)}` : [];
  const trace = `Trace: ${formatLink(linkTo(result))}`;
  if (result.status === 'error') {
    const outcome = 'Outcome: error. The trial could not be scored, so it counts neither for your edit nor against it.';
    return [outcome, reason, trace].flat().join('\n');
  }
  const earlier = trials.filter(({ task }) => task === result.task).slice(0, EARLIER_TRIALS_SHOWN);
  return [
    `Outcome: ${factsOf(result)}`,
    reason,
    firing,
    trace,
    earlier.length > 0 ? "Before this round's edits, the same task had:" : [],
    earlier.map((each) => `- ${factsOf(each)}: ${formatLink(linkTo(each))}`),
    'One trial can go either way by chance, and no verdict counts it.',
  ]
    .flat()
    .join('\n');
}

function factsOf({ status, reward, ending, steps, usage }: TrialResult): string {
  const facts = [
    ...(reward === null ? [] : [`reward ${reward}`]),
    ...(ending ? [`ending ${ending}`] : []),
    count(steps, 'model call'),
    count(totalTokens(usage), 'token'),
  ];
  return `${status} (${facts.join(', ')})`;
}

/** `edits` is what to call the difference between the two harnesses. */
export function describeFiring(
  edits: string,
  before: HarnessOutline,
  after: HarnessOutline,
  trace?: Trajectory,
): string {
  const changed = changedFiles(before.files, after.files);
  if (changed.length === 0) return 'Fired: there is no edit yet, so this was the harness that the round began with.';
  const unloaded = changed.filter(
    (file) =>
      after.files.has(file) && !after.roles.has(file) && ![...after.registrations, ...after.mixed].includes(file),
  );
  const advice = unloaded.length > 0 ? ` Nothing loads ${listSome(unloaded)}. ${after.adviceOn(unloaded)}.` : '';
  if (unloaded.length === changed.length) return `Fired: no.${advice}`;
  const rules = after.spec?.command ? [] : membersOf(after).rules;
  if (changed.every((file) => rules.includes(file)))
    return 'Fired: yes. The edited rules are in every prompt. Read the trace to see whether the agent followed them.';
  // Rules act all the time, and would hide whether the hook or skill that came with them did.
  const withRules = new Map([...before.files, ...[...after.files].filter(([file]) => rules.includes(file))]);
  const trigger = triggerOf({ ...before, files: withRules }, after);
  if (!trigger) {
    const why = after.spec?.command
      ? "This agent's traces do not show which parts of its harness it used."
      : `Rules, settings, descriptions and removals act all the time, and ${edits} include one.`;
    return `Fired: cannot tell. ${why} Read the trace to see what the agent did.${advice}`;
  }
  const fired = trace && hasFired(trigger, trace);
  const needed = `The trigger of ${edits} is that ${trigger.description}`;
  if (fired !== undefined)
    return `Fired: ${fired ? 'yes' : 'no'}. ${needed}, and that ${fired ? 'happened' : 'never happened'}.${advice}`;
  const why =
    trace?.extra?.ending === 'harness_crash'
      ? 'The harness crashed before the trace could show that.'
      : 'The trace does not show that, but the edit may have acted unseen, as a hook that prints nothing does.';
  return `Fired: cannot tell. ${needed}. ${why}${advice}`;
}

export function describeCommandResult(
  { command, timeoutSec }: { command: string; timeoutSec: number },
  result: CommandResult,
  secrets: readonly string[],
): string {
  // Masked before it is shortened, or the cut could leave half a key.
  const shown = (text: string) =>
    clip(maskSecrets('output', clip(printable(text), MASKED_CHARS), { secrets, harnessSecrets: [] }), STREAM_CHARS);
  if ('problem' in result) return `The command gave no result, as ${oneLine(shown(result.problem), REASON_CHARS)}`;
  const { exitCode, timedOut, workdir, folder, variables } = result;
  const streams = (['stdout', 'stderr'] as const).filter((name) => result[name].trim());
  const places = Object.entries(variables).map(([name, value]) => (value.startsWith('/') ? `${name}=${value}` : name));
  return [
    `Exit code: ${exitCode}${timedOut ? ` (it timed out after ${timeoutSec} s, and was killed)` : ''}`,
    ...(streams.length > 0 ? streams.map((name) => `${name}:\n${fenced(shown(result[name]))}`) : ['No output.']),
    `It ran in ${workdir}, and the harness is in ${folder}. As for a hook, these were set: ${listSome(places, 20)}.`,
    ...(result.command === command
      ? []
      : [`As in a hook's command, paths of the harness's files were pointed there:\n${fenced(shown(result.command))}`]),
  ].join('\n');
}
