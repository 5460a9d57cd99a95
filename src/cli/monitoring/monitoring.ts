import { tmpdir } from 'node:os';
import type { Config } from '../../config/config.js';
import { DiskFull, requireDiskSpace } from '../../support/disk.js';
import type { CommandWork, Invocation } from '../invocation.js';
import { withNotifications } from './notifications.js';
import { withReports } from './reports.js';

/** Does the `work` of a command that opens runs, with all that looks after them while nobody is watching. */
export function withMonitoring(
  config: Pick<Config, 'runs' | 'secrets' | 'notify'>,
  invocation: Invocation,
  work: CommandWork,
): Promise<void> {
  // Whatever fails while a disk is full is put down to that.
  const checkingDisk: CommandWork = (inner) =>
    work(inner).catch((error) => {
      if (!(error instanceof DiskFull)) requireDiskSpace(config.runs, tmpdir());
      throw error;
    });
  return withNotifications(config, invocation, (inner) => withReports(config, inner, checkingDisk));
}
