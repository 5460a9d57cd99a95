// Checks that a registration can be read, and that each of its entries leads to a file.

import path from 'node:path';
import { REGISTRATION_FILES } from '../../harness/components.js';
import { pathsToTry, type RegistrationEntry, registrationEntries } from '../../harness/load/references.js';
import { emptyRegistrationFault } from '../../harness/load/registration.js';
import { findStock } from '../../harness/load/stock.js';
import { Schema } from '../../support/formats/schema.js';
import { linesInYaml, parseYaml } from '../../support/formats/yaml.js';
import { error, type Finding, type FindingLocation, fromFault } from '../finding.js';
import type { HarnessScan } from '../scan.js';
import { checkBuiltInSettings } from './settings.js';

const SECTIONS = ['system_prompt', 'tools', 'middlewares', 'skills', 'sub_agents', 'mcp_servers', 'hooks'];

type Registration = Record<string, unknown> & { tools?: { name: string; binding?: string }[] | null };

const text = { type: 'string', minLength: 1 };
const listOf = (required: string[], ...optional: string[]) => ({
  type: ['array', 'null'],
  items: {
    type: 'object',
    required,
    properties: Object.fromEntries([...required, ...optional].map((key) => [key, text])),
  },
});

/** Looser than what the built-in agent accepts: other frameworks add keys of their own. */
export const anyRegistrationFormat = new Schema<Registration>({
  type: 'object',
  properties: {
    system_prompt: text,
    tools: listOf(['name'], 'description_path', 'yaml_path', 'binding'),
    middlewares: listOf(['import']),
    skills: { type: ['array', 'null'], items: text },
    sub_agents: listOf(['name'], 'config', 'config_path'),
  },
});

/** An entry of a registration that leads somewhere. */
export interface RegisteredFile extends RegistrationEntry {
  at: FindingLocation;
  /** Absent for what comes from outside the workspace, such as stock middleware. */
  file?: string;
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
    if (!anyRegistrationFormat.accepts(content)) {
      for (const { at, problem } of anyRegistrationFormat.faults(content))
        this.#fail(this.#place(...at), problem, 'See schemas/code-agent.schema.json.');
      return;
    }
    this.isComplete = true;
    this.#checkMisspeltKeys(Object.keys(content));
    const tools = content.tools ?? [];
    const names = new Set<string>();
    for (const [index, { name }] of tools.entries()) {
      if (names.has(name))
        this.#fail(this.#place('tools', index), `two tools are named ${name}`, 'Remove or rename one.');
      names.add(name);
    }
    for (const entry of registrationEntries(content)) this.#resolve(entry);
    for (const [index, { name, binding }] of tools.entries())
      if (!binding)
        this.#fail(this.#place('tools', index), `the tool ${name} has no binding`, 'Add one, such as tools.shell:run.');
    if (this.scan.profile.name === 'generic') this.#checkBuiltInFormat(content);
  }

  /** A line that has a finding already needs no second. */
  #checkBuiltInFormat(content: Registration): void {
    const faulty = new Set(this.findings.map(({ line }) => line));
    const findings = checkBuiltInSettings(content, !REGISTRATION_FILES.includes(this.file), (...at) =>
      this.#place(...at),
    );
    this.findings.push(...findings.filter(({ line }) => !faulty.has(line)));
  }

  /** Unknown keys may be another framework's, but all that lies under a near miss would silently not load. */
  #checkMisspeltKeys(keys: readonly string[]): void {
    const stem = (key: string) => key.toLowerCase().replace(/[-_ ]|s$/g, '');
    for (const key of keys) {
      const meant = SECTIONS.find((section) => section !== key && stem(section) === stem(key));
      if (meant) this.#fail(this.#place(key), `nothing reads the key ${key}`, `Rename it to ${meant}.`);
    }
  }

  #resolve(entry: RegistrationEntry): void {
    const { component, kind, written = '', candidates } = entry;
    // With no extension it may be a folder, which the scan does not list.
    if (kind === 'program' && !path.posix.extname(written)) return;
    const at = this.#place(...entry.keys);
    if (kind === 'stock') {
      const found = findStock(component === 'middleware' ? 'middleware' : 'tool', written);
      if ('file' in found) this.entries.push({ ...entry, at });
      else this.#fail(at, `there is no stock ${written}`, found.hint);
      return;
    }
    const file = this.#find(entry);
    const isInstalledPackage =
      kind === 'code' && this.scan.profile.name === 'nexau' && /^(?!tools\.|middleware\.)\w+\./.test(written);
    if (file || isInstalledPackage) this.entries.push({ ...entry, at, file });
    else if (kind === 'code') {
      const fix = 'A binding like tools.shell:run means `run` in tools/shell.ts or tools/shell.py.';
      this.#fail(at, `it registers ${written}, but there is no such module`, fix);
    } else {
      const message = `it registers ${candidates[0]}, which is not a file in the workspace`;
      this.#fail(at, message, 'Add the file, or fix the path.');
    }
  }

  #find(entry: RegistrationEntry): string | undefined {
    const files = pathsToTry(entry, this.file).filter((file) => !/^\.\.(\/|$)/.test(file));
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
