// The words for one trial.

import { linkTo } from '../../evaluation/store/store.js';
import { isTry } from '../../evaluation/store/tries.js';
import type { AheEvent } from '../../support/events.js';
import { splitOffLog } from '../../support/text/build-log.js';
import { oneLine } from '../../support/text/text.js';
import { formatLink } from '../../trace/link.js';

type FinishedTrialEvent = Extract<AheEvent, { type: 'trial_finished' }>;

const REASON_CHARS = 300;

/** A try is a trial in which the Evolve Agent tests its edits. Any other trial gives undefined. */
export function describeFinishedTry(event: FinishedTrialEvent): string | undefined {
  return isTry(event) ? `The try on ${oneLine(event.task)}: ${event.status}, ${formatLink(linkTo(event))}` : undefined;
}

/** Why a trial did not pass, on one line. The advice in an error is never cut, but a build log after it is. */
export function shortenTrialReason(status: string, reason = ''): string {
  return oneLine(reason, REASON_CHARS + (status === 'error' ? splitOffLog(reason)[0].length : 0));
}
