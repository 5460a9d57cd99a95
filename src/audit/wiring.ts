import path from 'node:path';
import { type Component, REGISTRATION_FILES } from '../harness/components.js';
import { Schema } from '../support/schema.js';
import { didYouMean } from '../support/text.js';
import { linesInYaml, parseYaml } from '../support/yaml.js';
import { error, type Finding, fromFault, type Place } from './finding.js';
import type { Survey } from './survey.js';

const CODE_ENDINGS = ['', '.ts', '.js', '.mts', '.mjs', '.py', '.sh', '/__init__.py'];
const STOCK_MIDDLEWARE = [
  'ralph-loop',
  'pre-completion-checklist',
  'long-tool-output',
  'context-compaction',
  'local-context',
  'loop-detection',
  'reasoning-sandwich',
  'execution-risk-hints',
  'round-reminder',
  'llm-failover',
].map((name) => `ahe:${name}`);

const SECTIONS = ['system_prompt', 'tools', 'middlewares', 'skills', 'sub_agents'];

interface Registration {
  system_prompt?: string;
  tools?: { name: string; description_path?: string; yaml_path?: string; binding?: string }[] | null;
  middlewares?: { import: string; enabled?: boolean }[] | null;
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
export interface Wire {
  component: Component;
  at: Place;
  /** Absent for what comes from outside the workspace, such as stock middleware. */
  file?: string;
  exported?: string;
  /** The tool that it belongs to. */
  tool?: string;
  isDisabled?: boolean;
}

/** What a `code_agent.yaml` registers, and what is wrong with that. */
export class Wiring {
  readonly wires: Wire[] = [];
  readonly findings: Finding[] = [];
  /** Set if the file could be read, so that whatever it leaves out is known to be unregistered. */
  isComplete = false;

  private constructor(
    private readonly survey: Survey,
    readonly file: string,
  ) {}

  static of(survey: Survey): Wiring | undefined {
    const file = REGISTRATION_FILES.find((name) => survey.files.has(name));
    const wiring = file === undefined ? undefined : new Wiring(survey, file);
    if (wiring) wiring.#read();
    return wiring;
  }

  #read(): void {
    let content: unknown;
    try {
      content = parseYaml(this.survey.text(this.file), this.file) ?? {};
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
    // NexAU also takes the rules themselves here.
    if (rules && !(/\s/.test(rules) && !/\.\w+$/.test(rules)))
      this.#toFile('system_rules', this.#place('system_prompt'), [rules]);
    for (const [index, tool] of (tools ?? []).entries()) {
      const at = this.#place('tools', index);
      if (this.wires.some((wire) => wire.tool === tool.name))
        this.#fail(at, `two tools are named ${tool.name}`, 'Remove or rename one.');
      const description = tool.description_path ?? tool.yaml_path ?? `tool_descriptions/${tool.name}.tool.yaml`;
      if (!tool.binding?.startsWith('ahe:')) this.#toFile('tool_descriptions', at, [description], { tool: tool.name });
      if (tool.binding) this.#toCode('tool_implementations', at, tool.binding, { tool: tool.name });
      else this.#fail(at, `the tool ${tool.name} has no binding`, 'Add one, such as tools.shell:run.');
    }
    for (const [index, entry] of (middlewares ?? []).entries()) {
      this.#toCode('middleware', this.#place('middlewares', index), entry.import, {
        isDisabled: entry.enabled === false,
      });
    }
    for (const [index, skill] of (skills ?? []).entries()) {
      this.#toFile('skills', this.#place('skills', index), [skill.endsWith('.md') ? skill : `${skill}/SKILL.md`]);
    }
    for (const [index, { name, config, config_path }] of (sub_agents ?? []).entries()) {
      const named = config ?? config_path;
      this.#toFile(
        'sub_agents',
        this.#place('sub_agents', index),
        named ? [named] : [`sub_agents/${name}/config.yaml`, `sub_agents/${name}/agent.yaml`],
      );
    }
  }

  /** Unknown keys may be another framework's, but all that lies under a near miss would silently not load. */
  #refuseMisspelt(keys: readonly string[]): void {
    const stem = (key: string) => key.toLowerCase().replace(/[-_ ]|s$/g, '');
    for (const key of keys) {
      const meant = SECTIONS.find((section) => section !== key && stem(section) === stem(key));
      if (meant) this.#fail(this.#place(key), `nothing reads the key ${key}`, `Rename it to ${meant}.`);
    }
  }

  #toFile(component: Component, at: Place, candidates: readonly string[], more: Partial<Wire> = {}): void {
    const file = this.#find(candidates);
    if (file) this.wires.push({ component, at, file, ...more });
    else
      this.#fail(
        at,
        `it registers ${candidates[0]}, which is not a file in the workspace`,
        'Add the file, or mend the path.',
      );
  }

  #toCode(component: Component, at: Place, reference: string, more: Partial<Wire>): void {
    if (reference.startsWith('ahe:')) {
      const hint = didYouMean(reference, STOCK_MIDDLEWARE) ?? 'Remove it.';
      if (STOCK_MIDDLEWARE.includes(reference)) this.wires.push({ component, at, ...more });
      else this.#fail(at, `there is no stock ${reference}`, hint);
      return;
    }
    const [module = '', exported] = reference.split(':');
    const file = this.#find(
      [module, module.replaceAll('.', '/')].flatMap((stem) => CODE_ENDINGS.map((ending) => stem + ending)),
    );
    const isInstalledPackage = this.survey.profile.name === 'nexau' && /^(?!tools\.|middleware\.)\w+\./.test(module);
    if (file || isInstalledPackage) this.wires.push({ component, at, file, exported, ...more });
    else
      this.#fail(
        at,
        `it registers ${reference}, but there is no such module`,
        'A binding like tools.shell:run means `run` in tools/shell.ts or tools/shell.py.',
      );
  }

  #find(candidates: readonly string[]): string | undefined {
    const files = candidates.map((each) => path.posix.normalize(each)).filter((file) => !/^(\/|\.\.(\/|$))/.test(file));
    for (const file of files) if (path.posix.extname(file)) this.survey.take(file);
    return files.find((file) => this.survey.files.has(file));
  }

  #lineOf?: ReturnType<typeof linesInYaml>;

  #place(...at: (string | number)[]): Place {
    this.#lineOf ??= linesInYaml(this.survey.text(this.file));
    return { file: this.file, line: this.#lineOf(at) };
  }

  #fail(at: Place, message: string, fix: string): void {
    this.findings.push(error('broken-registration', at, message, fix));
  }
}
