// What goes on around a command that pays for trials: webhook messages, the HTML report and a check for a full disk.

import { tmpdir } from 'node:os';
import type { Config } from '../../config/config.js';
import { DiskFull, requireDiskSpace } from '../../support/files/disk.js';
import type { CommandWork, Invocation } from '../invocation.js';
import { withNotifications } from './notifications.js';
import { withReports } from './reports.js';

export function withMonitoring(
  config: Pick<Config, 'runs' | 'secrets' | 'notify'>,
  invocation: Invocation,
  work: CommandWork,
): Promise<void> {
  // A full disk causes all sorts of errors, so it is reported in place of whichever one came.
  const checkingDisk: CommandWork = (inner) =>
    work(inner).catch((error) => {
      if (!(error instanceof DiskFull)) requireDiskSpace(config.runs, tmpdir());
      throw error;
    });
  return withNotifications(config, invocation, (inner) => withReports(config, inner, checkingDisk));
}
