import type { Task } from '../../dataset/task/task.js';
import { findTasksOwnRules } from '../../evaluation/checks/own-rules.js';
import { layoutSpecFor } from '../../harness/external/spec.js';
import { subfolderOf } from '../../harness/profiles/profiles.js';
import type { Snapshot } from '../../harness/snapshot.js';
import type { SandboxBackend } from '../../sandbox/backend.js';
import { listSome } from '../../support/text/text.js';
import type { WarningCode } from '../../support/warning.js';
import type { CommandContext } from '../context.js';
import { checkCacheDir } from './preflight.js';

/** Points out, before any spend, where the agent would get other rules than those of these harnesses. */
export async function warnOfMaskedRules(
  { config, emit, signal }: CommandContext,
  backend: SandboxBackend,
  tasks: readonly Task[],
  harnesses: readonly Snapshot[],
): Promise<void> {
  const spec = await layoutSpecFor(config);
  if (!spec || spec.is_assumed) return;
  const warn = (code: WarningCode, subject: string, message: string) =>
    emit({ type: 'warning', code, subject, message });
  const optIn = 'set `checkout = true` under [metadata] in its task.toml';
  const setting = { backend, signal, cacheDir: checkCacheDir(config), concurrency: config.concurrency };
  const masked = await findTasksOwnRules(tasks, spec, setting);
  if (masked.length > 0) {
    const files = [...new Set(masked.flatMap((each) => each.files))];
    const maskedTasks = listSome(masked.map(({ task }) => task));
    warn(
      'checkout_rules_loaded',
      `${listSome(files)} in ${maskedTasks}`,
      `The agent will load ${listSome(files)} from the folder of ${maskedTasks}, beside the harness. ` +
        `That can mask a change: a rule that the harness drops may still apply. If a task is a checkout of this project, ${optIn}, ` +
        'and the harness replaces those files. If they are part of the task, set `checkout = false`.',
    );
  }
  const nested = harnesses.flatMap((files) => [...files.keys()]).filter((file) => subfolderOf(spec.profile, file));
  if (masked.length > 0 || nested.length === 0 || tasks.some(({ isCheckout }) => isCheckout)) return;
  const unused = listSome([...new Set(nested)]);
  warn(
    'nested_rules_unused',
    unused,
    `No task is a checkout of this project, so the agent will not find ${unused} in a subfolder. ` +
      `Run \`ahe tasks mine\`, or if a task is one, ${optIn}.`,
  );
}
