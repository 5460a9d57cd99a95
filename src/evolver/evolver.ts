// The Evolve Agent, which proposes a round's changes. It edits a draft of the workspace, may try it (trying/) and read
// the project (project/), and each change that it records must pass guards/ and leaks/.

import { type AssistantOptions, runAssistant } from '../agent/assistant.js';
import { type AgentTool, hostTool, ToolError } from '../agent/tools/tools.js';
import type { HarnessOutline } from '../harness/harness.js';
import type { Change } from '../harness/manifest/manifest.js';
import { masksOf } from '../harness/secrets/masks.js';
import { hideSecrets } from '../harness/secrets/secrets.js';
import { fileText } from '../harness/snapshot.js';
import { maskModel } from '../model/masked.js';
import { renderPrompt } from '../support/assets.js';
import { InputError } from '../support/errors.js';
import { count, fenced, listSome, oneLine } from '../support/text/text.js';
import type { WarningCode } from '../support/warning.js';
import type { Trajectory } from '../trace/trace.js';
import { ChangeLog, type ChangeLogOptions, MAX_CHANGES_PER_ROUND } from './change-log.js';
import { WorkspaceDraft } from './draft.js';
import { editingTools, readingTools } from './file-tools.js';
import { describeCorrecting } from './guards/corrections.js';
import { withoutNotes } from './notes.js';
import { WORKSPACE_FOLDER } from './paths.js';
import { type Proposal, proposalSchema } from './proposal.js';
import { introduceFolders, type ReadOnlyFolder, RunView } from './run-view.js';
import { describeTrying, type TryRunner, tryingTools } from './trying/trying.js';

const SHOWN_FILE_CHARS = 6000;
const SHOWN_WORKSPACE_CHARS = 50_000;

export interface EvolveAgentRequest extends AssistantOptions, ChangeLogOptions {
  runDir: string;
  /** The round's folder in the run, such as `iteration_002`. */
  roundFolder: string;
  overview: string;
  history: string;
  /** How a change is judged, the limits of a trial, and any strategy to follow. */
  brief: string;
  trying?: TryRunner;
  folders?: readonly ReadOnlyFolder[];
}

export interface EvolveAgentResult {
  changes: Change[];
  /** The agent's closing summary, or why it gave none. */
  note: string;
  trajectory: Trajectory;
}

/** Reads the analysis, edits the workspace and records each change with its prediction. */
export async function runEvolveAgent(request: EvolveAgentRequest): Promise<EvolveAgentResult> {
  // A harness that an earlier release stored has its secrets, and any may have values that ahe.yaml calls plain.
  const hidden = hideSecrets(request.harness.files);
  const masks = [...(request.unseenLines ?? []), ...hidden.secrets.flatMap((secret) => masksOf(secret, false))];
  const draft = new WorkspaceDraft(hidden.files, request.layout);
  const guide = request.layout.guide(request.checkouts);
  const log = new ChangeLog(draft, request, hidden.secrets);
  let summary: string | undefined;
  const { recorder, shortfall } = await runAssistant(
    {
      role: 'evolver',
      system: renderPrompt('evolver/system', {
        most_changes: MAX_CHANGES_PER_ROUND,
        brief: request.brief,
        correcting: describeCorrecting(request.seed),
        trying: describeTrying(request.trying?.limits),
        guide: guide.text,
      }),
      instruction: renderPrompt('evolver/opening', {
        round: request.roundFolder,
        overview: request.overview.trim(),
        history: request.history.trim(),
        workspace: showWorkspace({ ...request.harness, files: hidden.files }),
        folders: introduceFolders(request.folders),
      }),
      tools: [
        ...readingTools(new RunView(request.runDir, draft, guide.library, request.folders)),
        request.traces.tool(),
        ...editingTools(draft),
        ...tryingTools(log, request.trying),
        recordTool((proposal) => log.record(withoutNotes(proposal, draft.files, request.folders))),
        completionTool(draft, (text) => {
          summary = text;
        }),
      ],
      closingTool: 'record_change',
      isDone: () => summary !== undefined,
      reminder: () =>
        draft.unrecorded.length > 0 || log.changes.length === 0 ? renderPrompt('evolver/reminder') : undefined,
    },
    // The traces and manifests of such a harness may quote them.
    { ...request, model: maskModel(request.model, masks) },
  );
  if (shortfall && recorder.agentSteps === 0) {
    throw new InputError(
      `The Evolve Agent's first request was refused: ${shortfall}\nFix its model settings, then run the same command.`,
    );
  }
  const place = request.variant ? `${request.roundFolder}, variant ${request.variant}` : request.roundFolder;
  const warn = (code: WarningCode, text: string) =>
    request.emit({ type: 'warning', code, subject: place, message: `${place}: ${text}` });
  if (shortfall) warn('evolver_stopped_early', `The Evolve Agent stopped early: ${shortfall}`);
  if (draft.unrecorded.length > 0)
    warn('edits_not_recorded', `Edits that were never recorded are discarded: ${listSome(draft.unrecorded)}.`);
  return { changes: log.changes, note: summary ?? shortfall ?? '', trajectory: recorder.trajectory() };
}

function recordTool(record: ChangeLog['record']): AgentTool {
  const description =
    'Records every edit since the last recorded change as one change: checks it, loads the edited harness and commits.';
  return hostTool<Proposal>({ name: 'record_change', description, inputSchema: proposalSchema }, async (proposal) => {
    const { change, corrected } = await record(proposal);
    const lines = corrected.map(({ text }) => `"${oneLine(text, 60)}"`);
    return [
      `Recorded ${change.change_id}: ${change.files?.join(', ')}. The harness loads.`,
      ...(lines.length > 0
        ? [`It changes or removes ${count(lines.length, 'line')} of the user's: ${listSome(lines)}.`]
        : []),
    ].join(' ');
  });
}

function completionTool(draft: WorkspaceDraft, complete: (summary: string) => void): AgentTool {
  const summary = { type: 'string', description: 'What you changed and what you left, for the next round.' };
  const inputSchema = { type: 'object', required: ['summary'], properties: { summary } };
  let hasWarned = false;
  return hostTool<{ summary: string }>(
    { name: 'complete_task', description: 'Ends the round.', inputSchema },
    (args) => {
      if (draft.unrecorded.length > 0 && !hasWarned) {
        hasWarned = true;
        throw new ToolError(
          `Not yet recorded: ${listSome(draft.unrecorded)}. Call record_change, or complete_task again to discard them.`,
        );
      }
      complete(args.summary);
      return 'The round is complete.';
    },
  );
}

function showWorkspace({ files, roles }: HarnessOutline): string {
  if (files.size === 0) return 'It holds no file yet.';
  const shown: string[] = [];
  const unshown: string[] = [];
  let room = SHOWN_WORKSPACE_CHARS;
  // The rules go first and whole, as any line of them may be the one to correct.
  const isRules = (file: string) => roles.get(file) === 'system_rules';
  for (const file of [...files.keys()].sort().sort((a, b) => Number(isRules(b)) - Number(isRules(a)))) {
    const text = fileText(files, file) ?? '';
    const most = isRules(file) ? room : Math.min(room, SHOWN_FILE_CHARS);
    if (text.length > most || text.includes('\0')) unshown.push(`${WORKSPACE_FOLDER}/${file}`);
    else {
      shown.push(`${WORKSPACE_FOLDER}/${file}\n${fenced(text)}`);
      room -= text.length + file.length;
    }
  }
  return [...shown, ...(unshown.length > 0 ? [`Not shown: ${listSome(unshown, 100)}`] : [])].join('\n\n');
}
