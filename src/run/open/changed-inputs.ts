// A run continues only while its stored trials still compare with new ones.

import { isDeepStrictEqual } from 'node:util';
import { InputError } from '../../support/errors.js';
import { listSome } from '../../support/text/text.js';
import type { Run } from '../run.js';
import type { RunInputs, RunState } from '../state.js';

/** What a command would make a new run of. */
export interface RunIdentity {
  seed: string;
  /** Other ids of the same seed, under which a run may have stored it with its secrets. */
  formerSeeds?: readonly string[];
  inputs: RunInputs;
}

export function requireSameInputs({ name, state }: Run, wanted: RunIdentity): void {
  const changes = describeChangedInputs(state, wanted);
  if (changes.length === 0) return;
  throw new InputError(
    `The run ${name} cannot continue, because its stored trials would no longer compare: ${changes.join('; ')}. ` +
      'Put that back, or start a new run under another name.',
  );
}

export function describeChangedInputs(state: RunState, { inputs, seed, formerSeeds = [] }: RunIdentity): string[] {
  const { tasks: trained, held_out: held = {}, layout: was, ...settings } = asStored(state.inputs);
  const { tasks: allToTrain, held_out: allToHold = {}, layout: is, ...asked } = asStored(inputs);
  // A task that the run left out may since have been fixed or removed.
  const takingPart = (checksums: Record<string, string>) =>
    Object.fromEntries(
      Object.entries(checksums).filter(([name]) => !state.left_out?.some(({ task }) => task === name)),
    );
  const [toTrain, toHold] = [takingPart(allToTrain), takingPart(allToHold)];
  const [before, now] = [
    { ...trained, ...held },
    { ...toTrain, ...toHold },
  ];
  const changed = Object.keys({ ...before, ...now }).filter((task) => before[task] !== now[task]);
  const show = (value: unknown) => JSON.stringify(value) ?? 'unset';
  // A run stored before profiles had `nested` lacks it. Where it adds files, the workspace has changed.
  const placesOf = (layout: RunInputs['layout']) => ({ ...layout?.profile, nested: undefined });
  // With only its final comparison to go, a run is worth finishing whatever has become of the workspace.
  const isNearlyDone = state.stop !== undefined && state.status === 'unfinished';
  const isWanted = (id?: string) => [seed, ...formerSeeds].some((each) => each === id);
  const known = [state.seed, state.pruning?.delivered, ...state.rounds.map(({ result }) => result)];
  const isEdited = !known.some(isWanted) && !isNearlyDone;
  // A run stored before secrets were withheld passed them all, and may go on with those that are named now.
  if (!settings.passed_values) delete asked.passed_values;
  return [
    ...(isEdited && settings.agent === asked.agent ? ['the workspace has changed'] : []),
    ...(settings.agent === asked.agent && !isDeepStrictEqual(placesOf(was), placesOf(is))
      ? ['the profile has changed']
      : []),
    ...(changed.length > 0 ? [`tasks were added, edited or removed (${listSome(changed)})`] : []),
    ...(changed.length === 0 && !isDeepStrictEqual(held, toHold) ? ['other tasks are held out'] : []),
    ...Object.keys({ ...settings, ...asked })
      .filter((key) => !isDeepStrictEqual(settings[key], asked[key]))
      .map((key) => `${key} was ${show(settings[key])} and is now ${show(asked[key])}`),
  ];
}

/** Without the keys that are undefined. */
function asStored(inputs: RunInputs): RunInputs {
  return JSON.parse(JSON.stringify(inputs));
}
