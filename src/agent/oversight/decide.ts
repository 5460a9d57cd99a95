import path from 'node:path';
import type { PermissionMode, Permissions } from '../../config/oversight.js';
import { parseRule, type Rule } from '../../config/rules.js';
import { oneLine } from '../../support/text.js';
import { type Action, HOLE, isFileNeed, type Need, type Place } from './needs.js';
import { matchesCommand, matchesPath, matchesText, mayMatchCommand } from './patterns.js';
import { isWithin } from './places.js';

/** Editing these changes what ahe or git will run, or holds keys. */
const PROTECTED = /(^|\/)(\.git|ahe\.yaml|\.env(\.[^/]*)?)(\/|$)/i;

/** One party's permissions. A layer only ever speaks for itself. */
export interface Layer {
  /** Completes "the rules of …". */
  owner: string;
  mode: PermissionMode;
  allow: Rule[];
  ask: Rule[];
  deny: Rule[];
}

export interface Objection {
  verdict: 'ask' | 'deny';
  /** The subject of a sentence, and `why` the rest of it. */
  what: string;
  why: string;
  /** What would let it through. */
  remedy?: string;
  /** Set when a rule calls for the question, and not the mode: which rule, and about what. */
  ruled?: string;
}

/** Layers that have already had their say. */
export interface Standing {
  /** A hook of theirs allowed this call, which counts as an allow rule. */
  allowedBy?: ReadonlySet<Layer>;
  /** They approved the call that this action is part of, which lifts their mode's questions and no rule's. */
  approvedBy?: ReadonlySet<Layer>;
  /** The `ruled` of each question that the person answered in approving that call. */
  answered?: ReadonlySet<string>;
}

export function layerOf(owner: string, permissions: Permissions | undefined, unsetMode: PermissionMode): Layer {
  const { mode = unsetMode, allow = [], ask = [], deny = [] } = permissions ?? {};
  return { owner, mode, allow: allow.map(parseRule), ask: ask.map(parseRule), deny: deny.map(parseRule) };
}

export function canObject({ mode, ask, deny }: Layer): boolean {
  return mode !== 'bypass' || ask.length + deny.length > 0;
}

/** Whether the layer's answer could depend on where the action's paths lead. */
export function mindsPaths(layer: Layer, action: Action): boolean {
  const restrictions = [...layer.ask, ...layer.deny];
  return action.needs
    .filter(isFileNeed)
    .some(
      (need) => (layer.mode !== 'bypass' && !need.harmless) || restrictions.some((rule) => covers(rule, action, need)),
    );
}

/** The strictest answer of any layer to any part of the action. No objections means that it is allowed. */
export function objectionsTo(action: Action, layers: readonly Layer[], standing: Standing = {}) {
  const isSettled = ({ verdict, ruled }: Objection, layer: Layer) =>
    verdict === 'ask' && standing.approvedBy?.has(layer) && (!ruled || standing.answered?.has(ruled));
  const objections = layers.flatMap((layer) =>
    action.needs
      .flatMap((need) => objectionTo(need, action, layer, standing.allowedBy?.has(layer) ?? false) ?? [])
      .filter((objection) => !isSettled(objection, layer))
      .map((objection) => ({ ...objection, layer })),
  );
  const denials = objections.filter(({ verdict }) => verdict === 'deny');
  return denials.length > 0 ? denials : objections;
}

/** Whether an allow rule names this very tool, and so trusts its code. */
export function allowsByName(layer: Layer, action: Action): boolean {
  return layer.allow.some((rule) => namesTool(rule, action) && action.needs.some((need) => allows(rule, action, need)));
}

function objectionTo(need: Need, action: Action, layer: Layer, isAllowedByHook: boolean): Objection | undefined {
  const { owner, mode } = layer;
  const what = describe(need);
  const denying = layer.deny.find((rule) => restricts(rule, action, need));
  if (denying) return { verdict: 'deny', what, why: `is denied by ${owner}'s rule ${denying.text}` };
  if (mode === 'plan' && !need.harmless && need.kind !== 'read') {
    return { verdict: 'deny', what, why: `is not known to only read, and ${owner} has set plan mode` };
  }
  // Unreadable code is shown whole, and a tool may wrap it before running it.
  const ruled = ({ text }: Rule) => JSON.stringify([owner, text, need.kind, need.kind !== 'unknown' && need.shown]);
  const asking = layer.ask.find((rule) => restricts(rule, action, need));
  if (asking)
    return {
      verdict: 'ask',
      what,
      why: `needs approval under ${owner}'s rule ${asking.text}`,
      ruled: ruled(asking),
    };
  const doubted = [...layer.deny, ...layer.ask].find((rule) => mayRestrict(rule, action, need));
  if (doubted) {
    const why = `cannot be checked against ${owner}'s rule ${doubted.text} before it runs`;
    return { verdict: 'ask', what, why, remedy: 'Write the command and its paths out in full.', ruled: ruled(doubted) };
  }
  if (isAllowedByHook || modeAllows(mode, need) || layer.allow.some((rule) => allows(rule, action, need))) return;
  const rule = need.suggestion ?? ruleFor(need, action);
  return {
    verdict: 'ask',
    what,
    why: `needs approval in ${owner}'s ${mode} mode`,
    remedy: rule
      ? `The rule ${rule} in ${owner}'s permissions.allow would allow it.`
      : 'No rule can allow it as it is: write the command and its paths out in full.',
  };
}

function modeAllows(mode: PermissionMode, need: Need): boolean {
  if (mode === 'bypass' || need.harmless) return true;
  if (!isFileNeed(need) || !need.place || !isWithin(need.place.workdir, need.place.real)) return false;
  const { names, workdir } = need.place;
  const isProtected = names.some((name) => PROTECTED.test(path.posix.relative(workdir, name)));
  return need.kind === 'read' || (mode === 'accept-edits' && !isProtected);
}

function namesTool({ tool }: Rule, action: Action): boolean {
  return action.tool !== undefined && !['Bash', 'Read', 'Edit'].includes(tool) && matchesText(tool, action.tool);
}

/** Whether the rule speaks of this kind of need, whatever its pattern. */
function covers(rule: Rule, action: Action, need: Need): boolean {
  if (rule.tool === 'Read' || rule.tool === 'Edit') return need.kind === rule.tool.toLowerCase();
  const isCode = need.kind === 'command' || need.kind === 'unknown';
  if (rule.tool === 'Bash') return isCode || (rule.pattern === undefined && action.isShell && need.kind !== 'tool');
  return namesTool(rule, action) && (rule.pattern === undefined || !action.isShell || !isFileNeed(need));
}

/** Deny and ask rules match any name that a thing goes by. */
function restricts(rule: Rule, action: Action, need: Need): boolean {
  const { pattern } = rule;
  if (!covers(rule, action, need)) return false;
  if (pattern === undefined) return true;
  if (need.kind === 'command') return [need.text, ...need.aliases].some((text) => matchesCommand(pattern, text));
  if (need.kind === 'tool') return need.texts.some((text) => matchesText(pattern, text));
  const place = placeOf(need);
  return place?.names.some((name) => matchesPath(pattern, name, place, '/')) ?? false;
}

function mayRestrict(rule: Rule, action: Action, need: Need): boolean {
  // Hidden code could redirect to any file, so every rule about the shell or files is in doubt.
  if (need.kind === 'unknown') return covers(rule, action, need) || rule.tool === 'Read' || rule.tool === 'Edit';
  const { pattern } = rule;
  if (pattern === undefined || !covers(rule, action, need)) return false;
  if (need.kind === 'command') return [need.text, ...need.aliases].some((text) => mayMatchCommand(pattern, text));
  return isFileNeed(need) && !need.place;
}

/** Allow rules match only what a thing really is. */
function allows(rule: Rule, action: Action, need: Need): boolean {
  const { pattern } = rule;
  if (need.kind === 'unknown' || !covers(rule, action, need)) return false;
  if (pattern === undefined) return true;
  if (need.kind === 'command') return [need.text, ...need.aliases.slice(0, 1)].some((t) => matchesCommand(pattern, t));
  if (need.kind === 'tool') return need.texts.slice(0, 1).some((text) => matchesText(pattern, text));
  const place = placeOf(need);
  return place !== undefined && matchesPath(pattern, place.real, place, place.workdir);
}

function placeOf(need: Need): Place | undefined {
  return isFileNeed(need) ? need.place : undefined;
}

function describe(need: Need): string {
  const verb = { read: 'reading ', edit: 'editing ', tool: 'the tool ', command: '', unknown: '' }[need.kind];
  return `${verb}\`${oneLine(need.shown, 200)}\``;
}

/** A narrow rule that allows the need. */
function ruleFor(need: Need, action: Action): string | undefined {
  if (need.kind === 'tool') return action.tool;
  if (need.kind === 'command') {
    const [plain = ''] = need.text.slice(0, 120).split(new RegExp(`[${HOLE}\n;&|>]`), 1);
    return `Bash(${plain}${plain === need.text ? '' : '*'})`;
  }
  const place = placeOf(need);
  if (!place) return undefined;
  const { workdir, real } = place;
  const file = isWithin(workdir, real) ? `./${path.posix.relative(workdir, real)}` : real;
  return `${need.kind === 'read' ? 'Read' : 'Edit'}(${file})`;
}
