const MAX_BROKEN_SHARE = 0.25;

/** A published dataset has a few tasks that have gone stale. Beyond a few, the set-up is the likelier cause. */
export function areTooManyBroken(broken: number, tasks: number): boolean {
  return broken > tasks * MAX_BROKEN_SHARE;
}
