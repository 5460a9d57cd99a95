// `ahe run`: the built-in agent works on a folder of the user's, and the conversation is stored so that it can go on.

import { type LoadedHarness, runBuiltInAgent } from '../../agent/agent.js';
import { skillPrompt } from '../../agent/tools/skills.js';
import type { UserControls } from '../../agent/user-controls.js';
import { hasHarness } from '../../config/agent.js';
import type { Config } from '../../config/config.js';
import { modelSettings, unpricedModel } from '../../config/models/models.js';
import type { PermissionMode, Permissions } from '../../config/schema/permissions.js';
import { DEFAULT_SECONDS } from '../../dataset/task/task.js';
import { DEFAULT_STEPS } from '../../evaluation/trial/limits.js';
import { connectModel } from '../../model/connect.js';
import { maskModel } from '../../model/masked.js';
import { type Model, ModelError } from '../../model/model.js';
import { Budget } from '../../run/budget/budget.js';
import { readLog } from '../../run/log/log.js';
import { EventLogWriter } from '../../run/log/writer.js';
import { loadOwnWorkspace } from '../../run/preflight/workspace.js';
import { harnessMasksOf, withheldWarning } from '../../run/secrets/secrets.js';
import { type Sandbox, SandboxError } from '../../sandbox/sandbox.js';
import { renderPrompt } from '../../support/assets.js';
import { EXIT, InputError, messageOf, UserFacingError } from '../../support/errors.js';
import { displayPath, FORMAT_VERSION, isFolder } from '../../support/files/files.js';
import { cacheHitRate } from '../../support/usage.js';
import {
  makeConversationsDir,
  namedConversationDir,
  newConversationDir,
  newestConversationDir,
} from './conversation.js';
import type { ConversationEvent, ConversationEventOf } from './events.js';
import { ConversationRecord } from './record.js';
import { ConversationReporter } from './reporter.js';
import { openFolderSandbox, resolveWorkFolder } from './work-folder.js';

export interface ConversationRequest {
  config: Config;
  dir: string;
  /** Without one, the agent is told to go on. */
  prompt?: string;
  conversation: { isContinued: boolean; name?: string };
  permissions: Permissions & { mode: PermissionMode };
  ask?: UserControls['ask'];
  show(event: ConversationEvent): void;
  signal: AbortSignal;
}

interface ConversationSetup {
  harness: LoadedHarness;
  model: Model;
  instruction: string;
  sandbox: Sandbox;
  record: ConversationRecord;
  eventLog: EventLogWriter;
}

type ConversationEnd = Pick<ConversationEventOf<'end'>, 'ending' | 'detail' | 'exit_code'>;

/** Runs a harness on a real folder, and returns the exit code. Once `start` is shown, `end` follows, come what may. */
export async function runConversation(request: ConversationRequest): Promise<number> {
  const { config, conversation, permissions } = request;
  const folder = await resolveWorkFolder(request.dir);
  const harness = await loadOwnHarness(config);
  const model = maskModel(connectAgentModel(config), harnessMasksOf(config));
  const instruction = request.prompt === undefined ? renderPrompt('agent/go-on') : skillPrompt(harness, request.prompt);
  const earlierDir = conversation.isContinued ? await findConversation(request, folder) : undefined;
  await makeConversationsDir(config.runs);
  const { name: sandboxName, sandbox } = await openFolderSandbox(config, folder, permissions.mode);
  try {
    request.signal.throwIfAborted();
    const dir = earlierDir ?? (await newConversationDir(config.runs, conversation.name));
    const setting = { folder, harness: harness.id, model: model.name };
    return await ConversationRecord.withLock(dir, { ...setting, secrets: config.secrets }, async (record) => {
      const eventLog = await EventLogWriter.open(dir, config, request.signal);
      const names = { conversation: record.name, sandbox: sandboxName, permission_mode: permissions.mode };
      request.show({
        type: 'start',
        format_version: FORMAT_VERSION,
        continued: Boolean(record.before),
        ...setting,
        ...names,
      });
      const withheld = withheldWarning(config);
      if (withheld) request.show({ type: 'warning', code: 'secrets_withheld', message: withheld });
      record.recorder.log(`${sandboxName} sandbox started on ${folder}`);
      for (const part of ['harness', 'model'] as const) {
        const before = record.before?.[part] ?? setting[part];
        if (before !== setting[part])
          request.show({
            type: 'warning',
            code: 'conversation_setting_changed',
            subject: part,
            message: `The ${part} was ${before}, and is now ${setting[part]}.`,
          });
      }
      return runInSandbox(request, { harness, model, instruction, sandbox, record, eventLog });
    });
  } finally {
    await sandbox.stop();
  }
}

async function runInSandbox(
  request: ConversationRequest,
  { harness, model, instruction, sandbox, record, eventLog }: ConversationSetup,
): Promise<number> {
  const { config, permissions, ask, show, signal } = request;
  const { recorder } = record;
  const reporter = new ConversationReporter(show, config.secrets);
  const spending = () => readLog(record.dir, config).spending;
  const budget = new Budget({ usd: config.budget?.usd }, spending(), eventLog);
  const finish = (end: ConversationEnd) => {
    try {
      recorder.ensureStarted(instruction);
      record.saveTrace();
    } finally {
      const { steps, usage } = reporter;
      const spent = { steps, usage, cache_hit_rate: cacheHitRate(usage), total_usage: spending().usage.agent };
      show({ type: 'end', ...end, conversation: record.name, trace: record.traceFile, ...spent });
    }
    return end.exit_code;
  };
  let end: ConversationEnd;
  try {
    const { kind, detail = null } = await runBuiltInAgent(harness, {
      ...{ instruction, recorder, signal: eventLog.signal, conversation: record },
      model: budget.guard(model, 'agent'),
      limits: { steps: DEFAULT_STEPS, seconds: DEFAULT_SECONDS, ...config.limits },
      machine: { sandbox, secrets: config.secrets },
      userControls: { permissions, hooks: config.hooks, ask },
      watch: (activity) => reporter.activity(activity),
      emit: (event) => {
        budget.record(event);
        reporter.event(event);
      },
    });
    end = { ending: kind, detail, exit_code: kind === 'finished' ? EXIT.done : EXIT.checkFailed };
  } catch (error) {
    const known = endAfterError(error, signal);
    end = known ?? { ending: 'error', detail: messageOf(error), exit_code: EXIT.infrastructure };
    recorder.end(end.ending, end.detail ?? undefined);
    if (!known) {
      finish(end);
      throw error;
    }
  }
  return finish(end);
}

/** Nothing, for a failure that has no message for the user. */
function endAfterError(error: unknown, signal: AbortSignal): ConversationEnd | undefined {
  if (signal.aborted) return { ending: 'interrupted', detail: null, exit_code: EXIT.interrupted };
  if (error instanceof UserFacingError) return { ending: 'error', detail: error.message, exit_code: error.exitCode };
  if (!(error instanceof ModelError || error instanceof SandboxError)) return undefined;
  return { ending: 'error', detail: error.message, exit_code: EXIT.infrastructure };
}

function loadOwnHarness(config: Config): Promise<LoadedHarness> {
  const { agent, workspace } = config;
  if (hasHarness(agent) && agent.name !== 'ahe') {
    throw new InputError(
      `\`ahe run\` runs the built-in agent, and ahe.yaml names the ${agent.name} agent. ` +
        'Start that one yourself, or pass --config with a project for this one.',
    );
  }
  if (isFolder(workspace)) return loadOwnWorkspace({ ...config, dataset: undefined, holdout: undefined });
  throw new InputError(
    `There is no harness at ${displayPath(workspace)}. Name its folder with --workspace DIR, ` +
      'or its project with --config FILE. `ahe init DIR` makes a new one.',
  );
}

function connectAgentModel(config: Config): Model {
  const unpriced = config.budget?.usd && unpricedModel(config, 'agent');
  if (!unpriced) return connectModel(modelSettings(config, 'agent'));
  throw new InputError(
    `A budget in dollars needs the model's price. Set ${unpriced}.price in ahe.yaml, such as ` +
      '{input: 1.25, output: 10} for a million tokens, or set limits.tokens instead.',
  );
}

function findConversation(
  { config, conversation: { name }, show }: ConversationRequest,
  folder: string,
): Promise<string> {
  if (name !== undefined) return namedConversationDir(config.runs, name, folder);
  return newestConversationDir(config.runs, folder, (warning) => show({ type: 'warning', ...warning }));
}
