// Settings and hooks that an agent CLI would skip, and hooks that nothing would set off.

import { isRecord } from '../../../support/formats/schema.js';
import { didYouMean } from '../../../support/text/text.js';
import { agentTitle, cliFactsOf } from '../../profiles/cli-facts.js';
import type { Profile } from '../../profiles/profiles.js';
import type { AgentSettings } from '../settings.js';
import type { HookFacts, LoadFault, SettingKeys } from './loading.js';
import { hookMatcherFault } from './matchers.js';

const SHAPE = 'An event takes a list such as [{ "matcher": "", "hooks": [{ "type": "command", "command": "..." }] }].';
/** A shell does not start in this time. */
const TOO_FEW_MS = 10;

type Report = (keys: SettingKeys, problem: string, fix: string, more?: Partial<LoadFault>) => LoadFault[];

/** What the CLI would skip in one file of settings, or in front matter. */
export function settingsFaults(file: string, settings: AgentSettings, profile: Profile): LoadFault[] {
  const retired = Object.entries(cliFactsOf(profile).loading?.retired_keys ?? {}).filter(([key]) => key in settings);
  return [
    ...retired.map(([key, successor]): LoadFault => {
      const problem = `${agentTitle(profile)} no longer reads ${key}`;
      return { rule: 'unknown-key', severity: 'warning', file, keys: [key], problem, fix: `Set ${successor}.` };
    }),
    ...shapeFaults(file, settings, profile),
    ...serverFaults(file, settings, profile),
  ];
}

function serverFaults(file: string, { mcpServers }: AgentSettings, profile: Profile): LoadFault[] {
  const facts = cliFactsOf(profile).loading?.servers;
  if (!facts || !isRecord(mcpServers) || isEmpty(mcpServers)) return [];
  const fault = {
    rule: 'broken-registration',
    severity: 'error',
    file,
    keys: ['mcpServers'],
  } satisfies Partial<LoadFault>;
  if (file !== facts.file && profile.registration.includes(file)) {
    const problem = `${agentTitle(profile)} does not look for MCP servers here`;
    return [{ ...fault, severity: 'warning', problem, fix: `Move them to ${facts.file}.` }];
  }
  const [usual = '', ...others] = Object.keys(facts.types);
  return Object.entries(mcpServers).flatMap(([name, server]) => {
    if (!isRecord(server) || !/^[a-z]/i.test(name)) return [];
    const [, needed] = Object.entries(facts.types).find(([type]) => type === (server.type ?? usual)) ?? [];
    const lacking = needed?.find((key) => server[key] === undefined);
    if (!lacking) return [];
    const [cause, fix] = server.url
      ? ['has a url, but no type that takes one', `Give its type: one of ${others.join(', ')}.`]
      : [`has no ${lacking}`, 'Add that key.'];
    const problem = `the MCP server ${name} ${cause}, so ${agentTitle(profile)} skips it`;
    return { ...fault, keys: ['mcpServers', name], problem, fix };
  });
}

function shapeFaults(file: string, settings: AgentSettings, profile: Profile): LoadFault[] {
  const { hooks: facts, needed_keys: needed, only_keys: only } = cliFactsOf(profile).loading ?? {};
  const title = agentTitle(profile);
  const report: Report = (keys, problem, fix, more) => [
    { rule: 'broken-registration', severity: 'error', file, keys, problem, fix, ...more },
  ];
  const given = Object.keys(settings);
  const stray = given.find((key) => facts?.events.includes(key) && Array.isArray(settings[key]));
  if (stray)
    return report([stray], `${stray} is outside "hooks", so ${title} does not run its hooks`, 'Move it there.');
  const lacking = needed?.[file]?.find((key) => !given.includes(key) && Object.values(settings).some(isRecord));
  if (lacking)
    return report([], `it has no "${lacking}", so ${title} reads nothing in it`, 'Put the entries under that key.');
  const unknown = given.find((key) => only?.[file] && !only[file].includes(key));
  if (unknown) return report([unknown], `${title} skips the whole file for its key ${unknown}`, 'Remove that key.');

  const { hooks } = settings;
  if (!facts || isEmpty(hooks)) return [];
  if (!isRecord(hooks)) return report(['hooks'], `"hooks" is not a map of events, so ${title} cannot use it`, SHAPE);
  return Object.entries(hooks).flatMap(([event, groups]) => {
    const keys = ['hooks', event];
    if (isEmpty(groups) || facts.other_keys?.includes(event)) return [];
    if (!facts.events.includes(event)) {
      // JSON has no comments, so people write them, and park hooks, under keys that nothing reads.
      if (!/^[a-z]/i.test(event) || /comment|disabled/i.test(event) || typeof groups !== 'object') return [];
      const fix = didYouMean(event, facts.events) ?? `Use one of its events, such as ${facts.tool_events[0]}.`;
      return report(keys, `${title} has no event ${event}, so these hooks never run`, fix, {
        rule: 'unknown-hook-event',
      });
    }
    const skip = (at: SettingKeys, cause: string, fix = SHAPE) =>
      report(at, `${title} cannot run this ${event} hook: ${cause}`, fix);
    if (!Array.isArray(groups)) return skip(keys, 'it is not in a list');
    return groups.flatMap((group: unknown, index) => {
      const at = [...keys, index];
      if (!isRecord(group) || !Array.isArray(group.hooks)) return skip(at, 'it has no list of "hooks"');
      const { matcher, hooks: handlers } = group;
      if (typeof (matcher ?? '') !== 'string') return skip(at, 'its matcher is not text');
      const miss = typeof matcher === 'string' && handlers.length > 0 && hookMatcherFault(matcher, event, facts, title);
      return [
        ...(miss ? [{ rule: 'hook-matches-nothing', file, keys: [...at, 'matcher'], ...miss }] : []),
        ...handlers.flatMap((handler: unknown, place) => {
          const cause = handlerFault(handler, facts);
          if (cause) return skip([...at, 'hooks', place], cause);
          const { timeout } = Object(handler);
          if (!facts.timeout_in_ms || !(timeout > 0 && timeout <= TOO_FEW_MS)) return [];
          return skip(
            [...at, 'hooks', place],
            `its timeout of ${timeout} is in milliseconds`,
            `For seconds, write ${timeout * 1000}.`,
          );
        }),
      ];
    });
  });
}

function isEmpty(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'object' && Object.keys(value).length === 0);
}

function handlerFault(handler: unknown, { types }: HookFacts): string | undefined {
  if (!isRecord(handler) || typeof handler.type !== 'string') return 'it has no type';
  if (!Object.hasOwn(types, handler.type)) return `its type is not one of ${Object.keys(types).join(', ')}`;
  const lacking = types[handler.type]?.find((key) => typeof handler[key] !== 'string');
  if (lacking) return `it has no ${lacking}`;
  return typeof (handler.timeout ?? 0) === 'number' ? undefined : 'its timeout is not a number';
}
