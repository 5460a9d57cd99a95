import { clean } from '../../../workflows/clean/clean.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, offlineConfigFor, printResult } from '../../invocation.js';

export async function cleanCommand(flags: SharedFlags & { kits?: boolean }, invocation: Invocation): Promise<void> {
  const config = await offlineConfigFor(flags, invocation);
  const report = await clean(config, { sandbox: flags.sandbox, withBundles: flags.kits });
  printResult(flags, invocation, report, ({ removed, skipped }) => [
    ...(removed.length > 0 ? removed.map((thing) => `Removed ${thing}`) : ['Nothing was left behind.']),
    ...(skipped.length > 0 ? [`Not available, so not looked at: ${skipped.join(', ')}.`] : []),
  ]);
}
