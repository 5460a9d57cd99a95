import type { V1ObjectMeta } from '@kubernetes/client-node';
import { currentOwner } from '../../support/process-owner.js';

export const MANAGED_BY = 'app.kubernetes.io/managed-by';
/** Tells the pods of one backend from all others. */
export const RUN_LABEL = 'ahe.run';
export const NETWORK_LABEL = 'ahe.network';
/** As annotations, these two hold the true text. */
export const TASK_KEY = 'ahe.task';
export const OWNER_KEY = 'ahe.owner';

/** A label holds at most 63 letters, digits, dots and dashes. */
export function labelValue(text: string): string {
  return text
    .replace(/[^\w.-]+/g, '-')
    .slice(0, 63)
    .replace(/^[_.-]+|[_.-]+$/g, '');
}

/** What marks an object as this process's, so that a cleanup can find it. */
export function ownedBy(run: string) {
  return {
    labels: { [MANAGED_BY]: 'ahe', [RUN_LABEL]: run },
    annotations: { [OWNER_KEY]: currentOwner() },
  } satisfies V1ObjectMeta;
}
