import path from 'node:path';
import { type PermissionRule, parseRule } from '../../config/permission-rules.js';
import type { PermissionMode, Permissions } from '../../config/schema/permissions.js';
import { isInsidePosix } from '../../support/files/files.js';
import { oneLine } from '../../support/text/text.js';
import { type Access, type AgentAction, isFileAccess, type ResolvedPath, UNKNOWN_TEXT } from './access.js';
import { matchesCommand, matchesPath, matchesWildcard, mayMatchCommand } from './patterns.js';

/** Editing these changes what ahe or git will run, or holds keys. */
const PROTECTED = /(^|\/)(\.git|ahe\.yaml|\.env(\.[^/]*)?)(\/|$)/i;

/** One party's permissions. A layer only ever speaks for itself. */
export interface PermissionLayer {
  /** Completes "the rules of …". */
  owner: string;
  mode: PermissionMode;
  allow: PermissionRule[];
  ask: PermissionRule[];
  deny: PermissionRule[];
}

export interface Objection {
  verdict: 'ask' | 'deny';
  /** The subject of a sentence, and `why` the rest of it. */
  what: string;
  why: string;
  /** What would let it through. */
  remedy?: string;
  /** Set when a rule calls for the question, and not the mode: which rule, and about what. */
  ruleKey?: string;
}

/** Layers that have already had their say. */
export interface PriorApprovals {
  /** A hook of theirs allowed this call, which counts as an allow rule. */
  allowedBy?: ReadonlySet<PermissionLayer>;
  /** They approved the call that this action is part of, which lifts their mode's questions and no rule's. */
  approvedBy?: ReadonlySet<PermissionLayer>;
  /** The `ruleKey` of each question that the person answered in approving that call. */
  answered?: ReadonlySet<string>;
}

export function permissionLayerOf(
  owner: string,
  permissions: Permissions | undefined,
  unsetMode: PermissionMode,
): PermissionLayer {
  const { mode = unsetMode, allow = [], ask = [], deny = [] } = permissions ?? {};
  return { owner, mode, allow: allow.map(parseRule), ask: ask.map(parseRule), deny: deny.map(parseRule) };
}

export function canObject({ mode, ask, deny }: PermissionLayer): boolean {
  return mode !== 'bypass' || ask.length + deny.length > 0;
}

/** Whether the layer's answer could depend on where the action's paths lead. */
export function dependsOnPaths(layer: PermissionLayer, action: AgentAction): boolean {
  const restrictions = [...layer.ask, ...layer.deny];
  return action.accesses
    .filter(isFileAccess)
    .some(
      (access) =>
        (layer.mode !== 'bypass' && !access.harmless) || restrictions.some((rule) => covers(rule, action, access)),
    );
}

/** The strictest answer of any layer to any part of the action. No objections means that it is allowed. */
export function objectionsTo(action: AgentAction, layers: readonly PermissionLayer[], approvals: PriorApprovals = {}) {
  const isSettled = ({ verdict, ruleKey }: Objection, layer: PermissionLayer) =>
    verdict === 'ask' && approvals.approvedBy?.has(layer) && (!ruleKey || approvals.answered?.has(ruleKey));
  const objections = layers.flatMap((layer) =>
    action.accesses
      .flatMap((access) => objectionTo(access, action, layer, approvals.allowedBy?.has(layer) ?? false) ?? [])
      .filter((objection) => !isSettled(objection, layer))
      .map((objection) => ({ ...objection, layer })),
  );
  const denials = objections.filter(({ verdict }) => verdict === 'deny');
  return denials.length > 0 ? denials : objections;
}

/** Whether an allow rule names this very tool, and so trusts its code. */
export function allowsByName(layer: PermissionLayer, action: AgentAction): boolean {
  return layer.allow.some(
    (rule) => namesTool(rule, action) && action.accesses.some((access) => allows(rule, action, access)),
  );
}

function objectionTo(
  access: Access,
  action: AgentAction,
  layer: PermissionLayer,
  isAllowedByHook: boolean,
): Objection | undefined {
  const { owner, mode } = layer;
  const what = describe(access);
  const denying = layer.deny.find((rule) => restricts(rule, action, access));
  if (denying) return { verdict: 'deny', what, why: `is denied by ${owner}'s rule ${denying.text}` };
  if (mode === 'plan' && !access.harmless && access.kind !== 'read') {
    return { verdict: 'deny', what, why: `is not known to only read, and ${owner} has set plan mode` };
  }
  // Unreadable code is shown whole, and a tool may wrap it before running it.
  const ruleKeyOf = ({ text }: PermissionRule) =>
    JSON.stringify([owner, text, access.kind, access.kind !== 'unknown' && access.shown]);
  const asking = layer.ask.find((rule) => restricts(rule, action, access));
  if (asking)
    return {
      verdict: 'ask',
      what,
      why: `needs approval under ${owner}'s rule ${asking.text}`,
      ruleKey: ruleKeyOf(asking),
    };
  const doubted = [...layer.deny, ...layer.ask].find((rule) => mayRestrict(rule, action, access));
  if (doubted) {
    const why = `cannot be checked against ${owner}'s rule ${doubted.text} before it runs`;
    return {
      verdict: 'ask',
      what,
      why,
      remedy: 'Write the command and its paths out in full.',
      ruleKey: ruleKeyOf(doubted),
    };
  }
  if (isAllowedByHook || modeAllows(mode, access) || layer.allow.some((rule) => allows(rule, action, access))) return;
  const rule = access.suggestion ?? ruleFor(access, action);
  return {
    verdict: 'ask',
    what,
    why: `needs approval in ${owner}'s ${mode} mode`,
    remedy: rule
      ? `The rule ${rule} in ${owner}'s permissions.allow would allow it.`
      : 'No rule can allow it as it is: write the command and its paths out in full.',
  };
}

function modeAllows(mode: PermissionMode, access: Access): boolean {
  if (mode === 'bypass' || access.harmless) return true;
  if (!isFileAccess(access) || !access.resolved || !isInsidePosix(access.resolved.workdir, access.resolved.real))
    return false;
  const { names, workdir } = access.resolved;
  const isProtected = names.some((name) => PROTECTED.test(path.posix.relative(workdir, name)));
  return access.kind === 'read' || (mode === 'accept-edits' && !isProtected);
}

function namesTool({ tool }: PermissionRule, action: AgentAction): boolean {
  return action.tool !== undefined && !['Bash', 'Read', 'Edit'].includes(tool) && matchesWildcard(tool, action.tool);
}

/** Whether the rule speaks of this kind of access, whatever its pattern. */
function covers(rule: PermissionRule, action: AgentAction, access: Access): boolean {
  if (rule.tool === 'Read' || rule.tool === 'Edit') return access.kind === rule.tool.toLowerCase();
  const isCode = access.kind === 'command' || access.kind === 'unknown';
  if (rule.tool === 'Bash') return isCode || (rule.pattern === undefined && action.isShell && access.kind !== 'tool');
  return namesTool(rule, action) && (rule.pattern === undefined || !action.isShell || !isFileAccess(access));
}

/** Deny and ask rules match any name that a thing goes by. */
function restricts(rule: PermissionRule, action: AgentAction, access: Access): boolean {
  const { pattern } = rule;
  if (!covers(rule, action, access)) return false;
  if (pattern === undefined) return true;
  if (access.kind === 'command') return [access.text, ...access.aliases].some((text) => matchesCommand(pattern, text));
  if (access.kind === 'tool') return access.texts.some((text) => matchesWildcard(pattern, text));
  const resolved = resolvedPathOf(access);
  return resolved?.names.some((name) => matchesPath(pattern, name, resolved, '/')) ?? false;
}

function mayRestrict(rule: PermissionRule, action: AgentAction, access: Access): boolean {
  // Hidden code could redirect to any file, so every rule about the shell or files is in doubt.
  if (access.kind === 'unknown') return covers(rule, action, access) || rule.tool === 'Read' || rule.tool === 'Edit';
  const { pattern } = rule;
  if (pattern === undefined || !covers(rule, action, access)) return false;
  if (access.kind === 'command') return [access.text, ...access.aliases].some((text) => mayMatchCommand(pattern, text));
  return isFileAccess(access) && !access.resolved;
}

/** Allow rules match only what a thing really is. */
function allows(rule: PermissionRule, action: AgentAction, access: Access): boolean {
  const { pattern } = rule;
  if (access.kind === 'unknown' || !covers(rule, action, access)) return false;
  if (pattern === undefined) return true;
  if (access.kind === 'command')
    return [access.text, ...access.aliases.slice(0, 1)].some((t) => matchesCommand(pattern, t));
  if (access.kind === 'tool') return access.texts.slice(0, 1).some((text) => matchesWildcard(pattern, text));
  const resolved = resolvedPathOf(access);
  return resolved !== undefined && matchesPath(pattern, resolved.real, resolved, resolved.workdir);
}

function resolvedPathOf(access: Access): ResolvedPath | undefined {
  return isFileAccess(access) ? access.resolved : undefined;
}

function describe(access: Access): string {
  const verb = { read: 'reading ', edit: 'editing ', tool: 'the tool ', command: '', unknown: '' }[access.kind];
  return `${verb}\`${oneLine(access.shown, 200)}\``;
}

/** A narrow rule that allows the access. */
function ruleFor(access: Access, action: AgentAction): string | undefined {
  if (access.kind === 'tool') return action.tool;
  if (access.kind === 'command') {
    const [plain = ''] = access.text.slice(0, 120).split(new RegExp(`[${UNKNOWN_TEXT}\n;&|>]`), 1);
    return `Bash(${plain}${plain === access.text ? '' : '*'})`;
  }
  const resolved = resolvedPathOf(access);
  if (!resolved) return undefined;
  const { workdir, real } = resolved;
  const file = isInsidePosix(workdir, real) ? `./${path.posix.relative(workdir, real)}` : real;
  return `${access.kind === 'read' ? 'Read' : 'Edit'}(${file})`;
}
