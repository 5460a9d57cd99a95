import { openReplay } from '../../../report/replay.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, offlineConfigFor, printResult } from '../../invocation.js';
import { type ReplayStyle, renderReplay } from '../../render/replay.js';

export async function replayCommand(
  link: string,
  flags: SharedFlags & ReplayStyle,
  invocation: Invocation,
): Promise<void> {
  const config = await offlineConfigFor(flags, invocation);
  const replay = await openReplay(link, flags.run, config, invocation.terminal.warn);
  printResult(flags, invocation, replay, () => renderReplay(replay, flags));
}
