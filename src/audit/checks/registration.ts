import path from 'node:path';
import { type Component, REGISTRATION_FILES } from '../../harness/components.js';
import {
  besideOrAtRoot,
  filesInCommands,
  isInlineRules,
  parseBinding,
  skillFilePath,
  subAgentConfigCandidates,
  toolDescriptionPath,
} from '../../harness/load/references.js';
import { emptyRegistrationFault } from '../../harness/load/registration.js';
import { findStock, isStock } from '../../harness/load/stock.js';
import { isRecord, Schema } from '../../support/schema.js';
import { linesInYaml, parseYaml } from '../../support/yaml.js';
import { error, type Finding, type FindingLocation, fromFault } from '../finding.js';
import type { HarnessScan } from '../scan.js';
import { checkBuiltInSettings } from './settings.js';

const SECTIONS = ['system_prompt', 'tools', 'middlewares', 'skills', 'sub_agents', 'mcp_servers', 'hooks'];

type Params = Record<string, unknown> | null;

interface Registration {
  system_prompt?: string;
  tools?: { name: string; description_path?: string; yaml_path?: string; binding?: string; params?: Params }[] | null;
  middlewares?: { import: string; enabled?: boolean; params?: Params }[] | null;
  hooks?: unknown;
  mcp_servers?: unknown;
  skills?: string[] | null;
  sub_agents?: { name: string; config?: string; config_path?: string }[] | null;
}

const text = { type: 'string', minLength: 1 };
const listOf = (required: string[], ...optional: string[]) => ({
  type: ['array', 'null'],
  items: {
    type: 'object',
    required,
    properties: Object.fromEntries([...required, ...optional].map((key) => [key, text])),
  },
});

/** Looser than what ahe's own agent accepts: other frameworks add keys of their own. */
const registrationFormat = new Schema<Registration>({
  type: 'object',
  properties: {
    system_prompt: text,
    tools: listOf(['name'], 'description_path', 'yaml_path', 'binding'),
    middlewares: listOf(['import']),
    skills: { type: ['array', 'null'], items: text },
    sub_agents: listOf(['name'], 'config', 'config_path'),
  },
});

/** A registration's reference to a file of the workspace. */
export interface RegisteredFile {
  component: Component;
  at: FindingLocation;
  /** Absent for what comes from outside the workspace, such as stock middleware. */
  file?: string;
  exported?: string;
  /** The tool that it belongs to. */
  tool?: string;
  isDisabled?: boolean;
  params?: Params;
  /** The name of stock code, such as `ahe:read`. */
  stock?: string;
  /** A command starts it, so it has no exports to load. */
  isProgram?: boolean;
}

type Keys = (string | number)[];

/** Every scalar within a value, with the keys that lead to it. */
function leavesOf(value: unknown, at: Keys): { at: Keys; value: unknown }[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => leavesOf(item, [...at, index]));
  if (isRecord(value)) return Object.entries(value).flatMap(([key, item]) => leavesOf(item, [...at, key]));
  return [{ at, value }];
}

/** What a `code_agent.yaml` registers, and what is wrong with that. */
export class RegistrationCheck {
  readonly entries: RegisteredFile[] = [];
  readonly findings: Finding[] = [];
  readonly #subAgentEntries: RegisteredFile[] = [];
  /** Set if the file could be read, so that whatever it leaves out is known to be unregistered. */
  isComplete = false;

  private constructor(
    private readonly scan: HarnessScan,
    readonly file: string,
  ) {}

  static of(scan: HarnessScan): RegistrationCheck | undefined {
    const file = REGISTRATION_FILES.find((name) => scan.files.has(name));
    if (file === undefined) return undefined;
    const registration = new RegistrationCheck(scan, file);
    registration.#read();
    const configs = new Set([file]);
    // The loop also visits the entries that it adds.
    for (const { component, file: config } of registration.entries) {
      if (component !== 'sub_agents' || !config?.endsWith('.yaml') || configs.has(config)) continue;
      configs.add(config);
      const own = new RegistrationCheck(scan, config);
      own.#read();
      // A config that is not a map of settings has a finding of its own.
      if (own.isComplete) registration.findings.push(...own.findings);
      registration.#subAgentEntries.push(...own.entries);
      registration.entries.push(...own.entries.filter((entry) => entry.component === 'sub_agents'));
    }
    return registration;
  }

  /** The main agent's entries, and its sub-agents'. */
  get allEntries(): RegisteredFile[] {
    return [...this.entries, ...this.#subAgentEntries];
  }

  #read(): void {
    let content: unknown;
    try {
      content = parseYaml(this.scan.text(this.file), this.file);
      if (content === null && REGISTRATION_FILES.includes(this.file)) throw emptyRegistrationFault(this.file);
      content ??= {};
    } catch (fault) {
      this.findings.push(fromFault('broken-registration', this.file, fault));
      return;
    }
    if (!registrationFormat.accepts(content)) {
      for (const { at, problem } of registrationFormat.faults(content))
        this.#fail(this.#place(...at), problem, 'See schemas/code-agent.schema.json.');
      return;
    }
    this.isComplete = true;
    this.#refuseMisspelt(Object.keys(content));
    const { system_prompt: rules, tools, middlewares, skills, sub_agents } = content;
    if (rules && !isInlineRules(rules)) this.#toFile('system_rules', this.#place('system_prompt'), [rules]);
    for (const [index, tool] of (tools ?? []).entries()) {
      const { name, binding, params } = tool;
      const at = this.#place('tools', index);
      if (this.entries.some((entry) => entry.tool === name))
        this.#fail(at, `two tools are named ${name}`, 'Remove or rename one.');
      if (!isStock(binding ?? '')) this.#toFile('tool_descriptions', at, [toolDescriptionPath(tool)], { tool: name });
      if (binding) this.#toCode('tool_implementations', at, binding, { tool: name, params });
      else this.#fail(at, `the tool ${name} has no binding`, 'Add one, such as tools.shell:run.');
    }
    for (const [index, { import: reference, enabled, params }] of (middlewares ?? []).entries())
      this.#toCode('middleware', this.#place('middlewares', index), reference, {
        isDisabled: enabled === false,
        params,
      });
    for (const [index, skill] of (skills ?? []).entries())
      this.#toFile('skills', this.#place('skills', index), [skillFilePath(skill)]);
    for (const [index, entry] of (sub_agents ?? []).entries())
      this.#toFile('sub_agents', this.#place('sub_agents', index), subAgentConfigCandidates(entry));
    for (const [section, component] of [
      ['hooks', 'middleware'],
      ['mcp_servers', 'tool_implementations'],
    ] as const) {
      for (const { at, value } of leavesOf(content[section], [section]))
        for (const file of filesInCommands(value).filter((place) => path.posix.extname(place)))
          this.#toFile(component, this.#place(...at), [file], { isProgram: true });
    }
    if (this.scan.profile.name === 'generic') this.#holdToOwnFormat(content);
  }

  /** A line that has a finding already needs no second. */
  #holdToOwnFormat(content: Registration): void {
    const faulty = new Set(this.findings.map(({ line }) => line));
    const findings = checkBuiltInSettings(content, !REGISTRATION_FILES.includes(this.file), (...at) =>
      this.#place(...at),
    );
    this.findings.push(...findings.filter(({ line }) => !faulty.has(line)));
  }

  /** Unknown keys may be another framework's, but all that lies under a near miss would silently not load. */
  #refuseMisspelt(keys: readonly string[]): void {
    const stem = (key: string) => key.toLowerCase().replace(/[-_ ]|s$/g, '');
    for (const key of keys) {
      const meant = SECTIONS.find((section) => section !== key && stem(section) === stem(key));
      if (meant) this.#fail(this.#place(key), `nothing reads the key ${key}`, `Rename it to ${meant}.`);
    }
  }

  #toFile(
    component: Component,
    at: FindingLocation,
    candidates: readonly string[],
    more: Partial<RegisteredFile> = {},
  ): void {
    const file = this.#find(candidates);
    if (file) this.entries.push({ component, at, file, ...more });
    else
      this.#fail(
        at,
        `it registers ${candidates[0]}, which is not a file in the workspace`,
        'Add the file, or mend the path.',
      );
  }

  #toCode(component: Component, at: FindingLocation, reference: string, more: Partial<RegisteredFile>): void {
    if (isStock(reference)) {
      const found = findStock(component === 'middleware' ? 'middleware' : 'tool', reference);
      if ('file' in found) this.entries.push({ component, at, stock: reference, ...more });
      else this.#fail(at, `there is no stock ${reference}`, found.hint);
      return;
    }
    const { candidates, exported } = parseBinding(reference);
    const file = this.#find(candidates);
    const isInstalledPackage = this.scan.profile.name === 'nexau' && /^(?!tools\.|middleware\.)\w+\./.test(reference);
    if (file || isInstalledPackage) this.entries.push({ component, at, file, exported, ...more });
    else
      this.#fail(
        at,
        `it registers ${reference}, but there is no such module`,
        'A binding like tools.shell:run means `run` in tools/shell.ts or tools/shell.py.',
      );
  }

  #find(candidates: readonly string[]): string | undefined {
    const files = besideOrAtRoot(this.file, candidates).filter((file) => !/^\.\.(\/|$)/.test(file));
    for (const file of files) if (path.posix.extname(file)) this.scan.add(file);
    return files.find((file) => this.scan.files.has(file));
  }

  #lineOf?: ReturnType<typeof linesInYaml>;

  #place(...at: (string | number)[]): FindingLocation {
    this.#lineOf ??= linesInYaml(this.scan.text(this.file));
    return { file: this.file, line: this.#lineOf(at) };
  }

  #fail(at: FindingLocation, message: string, fix: string): void {
    this.findings.push(error('broken-registration', at, message, fix));
  }
}
