import { renderPrompt } from '../../support/assets.js';
import { listSome, oneLine } from '../../support/text/text.js';
import type { Recorder } from '../../trace/recorder.js';
import type { ExecResult, RunContext } from '../api.js';
import { RecoverableError } from '../loop/ending.js';
import type { LimitTracker } from '../loop/limit-tracker.js';
import { type AgentAction, isFileAccess } from './access.js';
import { asScript, commandAction, fileAction } from './actions.js';
import {
  canObject,
  dependsOnPaths,
  type Objection,
  objectionsTo,
  type PermissionLayer,
  type PriorApprovals,
} from './decide.js';
import type { PermissionPrompter } from './prompter.js';
import { type PathResolver, resolvePaths } from './resolve-paths.js';

/** How every refusal begins. Workspace code passes a refusal on as text, so only this marks one in a tool's result. */
export const REFUSED = 'Permission refused: ';
const MAX_REASONS = 5;
const CANNOT_RUN = 126;
const SCOPES = { once: 'once', always: 'from now on', earlier: 'earlier' };

/** What `ctx.exec` gives for a command that the rules did not let run. */
export class RefusedCommand implements ExecResult {
  readonly stdout = '';
  readonly stderr: string;
  readonly exitCode = CANNOT_RUN;
  readonly timedOut = false;

  constructor(reason: string) {
    this.stderr = reason;
  }
}

/** The agent whose actions are judged. */
export interface GuardedAgent {
  /** A sub-agent's. */
  name?: string;
  recorder: Recorder;
  limitTracker: LimitTracker;
  signal: AbortSignal;
}

export interface PermissionDecision {
  /** Why it may not go ahead. */
  refusal?: { forModel: string; forUser: string };
  /** The objections that the person has overruled. */
  approved?: (Objection & { layer: PermissionLayer })[];
  /** The action with its paths followed. */
  action: AgentAction;
}

/** Lets an action through if every layer does, or else the person does. */
export class PermissionGate {
  readonly isOpen: boolean;

  constructor(
    readonly layers: readonly PermissionLayer[],
    private readonly prompter: PermissionPrompter | undefined,
    private readonly agent: GuardedAgent,
  ) {
    this.isOpen = !layers.some(canObject);
  }

  /** `hookQuestions` are reasons to ask that come from hooks. */
  async decide(
    asker: string,
    given: AgentAction,
    locator: PathResolver,
    { hookQuestions = [], ...approvals }: PriorApprovals & { hookQuestions?: string[] } = {},
  ): Promise<PermissionDecision> {
    const { name, recorder, limitTracker, signal } = this.agent;
    const mustLocate = this.layers.some((layer) => dependsOnPaths(layer, given));
    const action = mustLocate ? { ...given, accesses: await resolvePaths(given.accesses, locator) } : given;
    const objections = objectionsTo(action, this.layers, approvals);
    const refuse = (why: string, remedies?: string[]) => {
      const forUser = [why, ...(remedies ?? [])].join(' ');
      recorder.intervention(`permissions refused ${asker}: ${forUser}`);
      const forModel = `${REFUSED}${forUser}${remedies ? '' : ` ${renderPrompt('agent/refused')}`}`;
      return { action, refusal: { forModel, forUser } };
    };
    const isDenied = objections[0]?.verdict === 'deny';
    const reason = firstFew([...reasonsOf(objections), ...(isDenied ? [] : hookQuestions)]).join('; ');
    if (isDenied) return refuse(`${reason}.`);
    if (reason === '') return { action };
    if (!this.prompter) {
      const remedies = firstFew(objections.flatMap(({ remedy }) => remedy ?? []));
      return refuse(`${reason}, and nobody is there to ask.`, remedies);
    }
    const targets = action.accesses.filter(isFileAccess).map(({ resolved }) => resolved?.real);
    const identity = JSON.stringify([asker, action.shown, reason, targets]);
    const answer = await this.prompter.askUser(
      {
        asker: name ? `${asker} (in ${name})` : asker,
        action: [action.shown, ...(action.details ?? [])].join('\n'),
        reason,
      },
      identity,
      AbortSignal.any([signal, limitTracker.signal]),
    );
    if (answer === 'no') return refuse(`${reason}, and the user said no.`);
    recorder.intervention(`the user allowed ${asker} ${SCOPES[answer]}: ${oneLine(action.shown, 200)}`);
    return { action, approved: objections };
  }

  /** A context whose commands, reads and writes must pass this gate. `approvals` is read anew for each. `script` is a script tool's file. */
  guard<Ctx extends RunContext>(ctx: Ctx, asker: string, approvals: PriorApprovals = {}, script?: string): Ctx {
    if (this.isOpen) return ctx;
    const refusalOf = async (action: AgentAction) =>
      (await this.decide(asker, action, ctx, approvals)).refusal?.forModel;
    const checkFile = async (kind: 'read' | 'edit', file: string) => {
      const refusal = await refusalOf(fileAction(kind, file));
      if (refusal) throw new RecoverableError(refusal);
    };
    const guarded: Pick<RunContext, 'exec' | 'readFile' | 'writeFile'> = {
      async exec(command, options) {
        const action = await commandAction(command, options);
        const refusal = await refusalOf(script ? asScript(action, script, asker) : action);
        if (refusal) return new RefusedCommand(refusal);
        return ctx.exec(command, options);
      },
      readFile: (file) => checkFile('read', file).then(() => ctx.readFile(file)),
      writeFile: (file, content) => checkFile('edit', file).then(() => ctx.writeFile(file, content)),
    };
    // Inheriting keeps the context's getters live.
    return Object.create(ctx, Object.getOwnPropertyDescriptors(guarded));
  }
}

function reasonsOf(objections: readonly Objection[]): string[] {
  return [...new Set(objections.map(({ why }) => why))].map((why) => {
    const things = [...new Set(objections.filter((each) => each.why === why).map(({ what }) => what))];
    return `${things.length > 1 ? 'each of ' : ''}${listSome(things, MAX_REASONS)} ${why}`;
  });
}

function firstFew(texts: string[]): string[] {
  return [...new Set(texts)].slice(0, MAX_REASONS);
}
