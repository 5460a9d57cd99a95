// Which file each entry of a registration means. Loading, auditing and drafting a manifest all resolve entries here.

import path from 'node:path';
import { isRecord } from '../../support/formats/schema.js';
import type { Component } from '../components.js';
import { isStock } from './stock.js';

export const MODULE_EXTENSIONS = ['.ts', '.js', '.mts', '.mjs'];
const SCRIPT_EXTENSIONS = ['.py', '.sh'];
const CODE_ENDINGS = [...MODULE_EXTENSIONS, ...SCRIPT_EXTENSIONS, '/index.ts', '/index.js', '/__init__.py', ''];

/** What an entry names, and the paths that it could mean, the likeliest first. */
export interface FileReference {
  component: Component;
  /** A `program` is started by a hook or an MCP server, and `stock` code ships with ahe. */
  kind: 'file' | 'code' | 'program' | 'stock';
  /** Absent where the entry leaves the path to convention. */
  written?: string;
  candidates: string[];
  exported?: string;
}

/** A reference, with what else its entry says. */
export interface RegistrationEntry extends FileReference {
  /** Where the entry stands in the registration. */
  keys: Keys;
  /** The tool that it belongs to. */
  tool?: string;
  params?: Record<string, unknown> | null;
  isDisabled?: boolean;
}

type Keys = (string | number)[];

export const isIsolateModule = (file: string) => MODULE_EXTENSIONS.includes(path.extname(file));
export const isSandboxScript = (file: string) => SCRIPT_EXTENSIONS.includes(path.extname(file));

/** Every reference of a registration. It may be another framework's, so an entry of another shape is passed over. */
export function registrationEntries(registration: Record<string, unknown>): RegistrationEntry[] {
  const found: RegistrationEntry[] = [];
  const add = (reference: FileReference | undefined, keys: Keys, more?: Partial<RegistrationEntry>) => {
    if (reference) found.push({ ...reference, keys, ...more });
  };
  const itemsOf = (section: string) => [registration[section]].flat().entries();
  const paramsOf = ({ params }: Record<string, unknown>) => params as RegistrationEntry['params'];
  if (isText(registration.system_prompt)) add(rulesReference(registration.system_prompt), ['system_prompt']);
  for (const [index, item] of itemsOf('tools')) {
    if (!isRecord(item)) continue;
    const tool = String(item.name);
    const code = isText(item.binding) ? codeReference('tool_implementations', item.binding) : undefined;
    if (code?.kind !== 'stock') add(descriptionReference(item), ['tools', index], { tool });
    add(code, ['tools', index], { tool, params: paramsOf(item) });
  }
  for (const [index, item] of itemsOf('middlewares')) {
    if (!isRecord(item) || !isText(item.import)) continue;
    const more = { params: paramsOf(item), isDisabled: item.enabled === false };
    add(codeReference('middleware', item.import), ['middlewares', index], more);
  }
  for (const [index, item] of itemsOf('skills')) if (isText(item)) add(skillReference(item), ['skills', index]);
  for (const [index, item] of itemsOf('sub_agents'))
    if (isRecord(item)) add(subAgentReference(item), ['sub_agents', index]);
  return [
    ...found,
    ...programEntries('middleware', registration.hooks, ['hooks']),
    ...programEntries('tool_implementations', registration.mcp_servers, ['mcp_servers']),
  ];
}

/** The paths to try, in order. A program is named from the workspace's root; anything else may also lie beside the registration. */
export function pathsToTry({ kind, candidates }: FileReference, registrationFile = ''): string[] {
  const folders = new Set(kind === 'program' ? ['.'] : [path.posix.dirname(registrationFile), '.']);
  const relative = candidates.filter((each) => !path.posix.isAbsolute(each));
  return [...folders].flatMap((folder) => relative.map((each) => path.posix.join(folder, each)));
}

/** Nothing if `system_prompt` holds the rules themselves, as NexAU allows. */
export function rulesReference(written: string): FileReference | undefined {
  const isInline = /\s/.test(written) && written.trim() !== '' && !/\.\w+$/.test(written);
  return isInline ? undefined : { component: 'system_rules', kind: 'file', written, candidates: [written] };
}

export function descriptionReference(tool: Record<string, unknown>): FileReference {
  const written = [tool.description_path, tool.yaml_path].find(isText);
  const candidates = [written ?? `tool_descriptions/${tool.name}.tool.yaml`];
  return { component: 'tool_descriptions', kind: 'file', written, candidates };
}

/** Reads `tools.shell:run`, `./tools/shell.ts:run` or `ahe:read`. */
export function codeReference(component: Component, written: string): FileReference {
  if (isStock(written)) return { component, kind: 'stock', written, candidates: [] };
  const [module = '', exported] = written.split(':');
  const stems = module.includes('/') ? [module] : [module, module.replaceAll('.', '/')];
  return { component, kind: 'code', written, candidates: stems.flatMap(codeFileCandidates), exported };
}

export function skillReference(written: string): FileReference {
  const file = written.endsWith('.md') ? written : path.posix.join(written, 'SKILL.md');
  return { component: 'skills', kind: 'file', written, candidates: [file] };
}

export function subAgentReference(subAgent: Record<string, unknown>): FileReference {
  const written = [subAgent.config, subAgent.config_path].find(isText);
  const usual = ['config', 'agent'].map((stem) => `sub_agents/${subAgent.name}/${stem}.yaml`);
  return { component: 'sub_agents', kind: 'file', written, candidates: written ? [written] : usual };
}

function programEntries(component: Component, value: unknown, keys: Keys): RegistrationEntry[] {
  const within = (key: string | number, inner: unknown) => programEntries(component, inner, [...keys, key]);
  if (Array.isArray(value)) return value.flatMap((item, index) => within(index, item));
  if (isRecord(value)) return Object.entries(value).flatMap(([key, item]) => within(key, item));
  return filesInCommands(value).map((file) => ({
    component,
    kind: 'program',
    written: file,
    candidates: [file],
    keys,
  }));
}

/** The workspace files that hooks and MCP servers name through `$AHE_WORKSPACE`. */
export function filesInCommands(settings: unknown): string[] {
  const found = JSON.stringify(settings ?? '').matchAll(/\$\{?AHE_WORKSPACE\}?(?:\\")?\/([^\s"'`\\;&|<>()]+)/g);
  return [...found].map(([, file = '']) => path.posix.normalize(file));
}

export function codeFileCandidates(stem: string): string[] {
  return CODE_ENDINGS.map((ending) => stem + ending);
}

function isText(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}
