// The plugin that a repository is and those that its marketplace lists from inside it, or else those in its subfolders.

import { readdirSync, statSync } from 'node:fs';
import path from 'node:path';
import { type Definition, isOfKind, readDefinition, SKILL_FILE } from '../../harness/external/loading/definitions.js';
import type { DefinitionKind, LoadingFacts, SettingKeys } from '../../harness/external/loading/loading.js';
import { pluginFoldersAmong } from '../../harness/external/loading/plugin-folders.js';
import { agentTitle, cliFactsOf } from '../../harness/profiles/cli-facts.js';
import { isRecord } from '../../support/formats/schema.js';
import { error, type Finding, warning } from '../finding.js';
import type { ProjectFiles } from '../project/project.js';
import type { HarnessScan } from '../scan.js';
import { isMissing } from './missing.js';
import { readSettingsSource, type SettingsSource } from './source.js';

const ANY_CLIS_MANIFEST = /^\.\w+-plugin$|-extension\.json$/;

type PluginFacts = NonNullable<LoadingFacts['plugins']>;

/** A manifest, or a marketplace's entry, which may say all that a manifest can. */
interface Declaration {
  source: SettingsSource;
  keys: SettingKeys;
  content: Record<string, unknown>;
}

interface Plugins {
  findings: Finding[];
  definitions: Definition[];
  sources: SettingsSource[];
}

export function readPlugins(scan: HarnessScan, project: ProjectFiles): Plugins {
  const facts = cliFactsOf(scan.profile).loading?.plugins;
  return facts ? new PluginReader(scan, project, facts).read() : { findings: [], definitions: [], sources: [] };
}

class PluginReader {
  readonly #findings: Finding[] = [];
  readonly #definitions = new Map<string, Definition>();
  readonly #sources: SettingsSource[] = [];

  constructor(
    private readonly scan: HarnessScan,
    private readonly project: ProjectFiles,
    private readonly facts: PluginFacts,
  ) {}

  read(): Plugins {
    const entries = new Map<string, Declaration[]>(this.scan.resolve(this.facts.manifest) ? [['.', []]] : []);
    for (const [dir, entry] of this.#listed()) entries.set(dir, [...(entries.get(dir) ?? []), entry]);
    // A marketplace may give the manifest's own folder as the plugin.
    const home = path.posix.dirname(this.facts.manifest);
    if (home !== '.' && entries.has(home) && entries.get('.')?.length === 0) entries.delete('.');
    if (entries.size === 0)
      for (const dir of pluginFoldersAmong(this.project.files, this.facts.manifest)) entries.set(dir, []);
    for (const [dir, listed] of entries) this.#readPlugin(dir, listed);
    return { findings: this.#findings, definitions: [...this.#definitions.values()], sources: this.#sources };
  }

  *#listed(): Generator<[dir: string, Declaration]> {
    const { marketplace } = this.facts;
    const source = marketplace ? readSettingsSource(this.scan, marketplace, this.#findings) : undefined;
    const { plugins, metadata } = source?.content ?? {};
    if (!source || !Array.isArray(plugins)) return;
    for (const [index, content] of plugins.entries()) {
      if (!isRecord(content)) continue;
      const given =
        isRecord(content.source) && content.source.source === 'local' ? content.source.path : content.source;
      if (typeof given !== 'string' || given.includes(':')) continue;
      const base = !given.startsWith('.') && isRecord(metadata) ? String(metadata.pluginRoot ?? '.') : '.';
      const entry = { source, keys: ['plugins', index], content };
      const dir = this.#find(base, given, entry, 'source');
      if (dir && this.#isFolder(dir)) yield [dir, entry];
    }
  }

  #readPlugin(dir: string, listed: readonly Declaration[]): void {
    const { scan, facts } = this;
    const source = readSettingsSource(scan, path.posix.join(dir, facts.manifest), this.#findings);
    const declarations = [...listed, ...(source ? [{ source, keys: [], content: source.content }] : [])];
    const lacking = source && facts.requires?.find((key) => !source.content[key]);
    if (source && lacking) {
      const message = `it has no ${lacking}, so ${agentTitle(scan.profile)} does not load the plugin`;
      this.#findings.push(error('invalid-plugin', { file: source.file, line: 1 }, message, 'Add that key.'));
    }
    const placesUnder = (key: string) =>
      declarations.flatMap((each) =>
        [each.content[key]]
          .flat()
          .flatMap((given) => (typeof given === 'string' && this.#find(dir, given, each, key)) || []),
      );

    for (const [key, kind] of Object.entries(facts.definitions ?? {})) {
      const named = placesUnder(key);
      // The paths that are named take the place of the usual folder, except for a manifest's skills.
      const isAdded = kind.files.endsWith(SKILL_FILE) && !listed.some(({ content }) => content[key]);
      const usual = named.length === 0 || isAdded ? kind.dirs.map((each) => path.posix.join(dir, each)) : [];
      for (const place of [...usual, ...named]) this.#readDefinitions(place, kind);
    }

    const plugin = { dir, variables: facts.root_variables ?? [] };
    const isForSeveralClis = this.#list(dir).some(
      (name) => ANY_CLIS_MANIFEST.test(name) && !facts.manifest.startsWith(name),
    );
    for (const [key, usual] of Object.entries(facts.settings ?? {})) {
      for (const file of new Set([path.posix.join(dir, usual), ...placesUnder(key)])) {
        const own =
          file.endsWith('.json') && file !== path.posix.join(dir, facts.manifest)
            ? readSettingsSource(scan, file, this.#findings)
            : undefined;
        // A plugin may list its servers with no key above them.
        const content = key === 'hooks' || own?.content[key] ? own?.content : { [key]: own?.content };
        if (own && content) this.#sources.push({ ...own, content, plugin, isForSeveralClis });
      }
      for (const { source: within, keys, content } of declarations.filter((each) => isRecord(each.content[key]))) {
        const lineOf = (inner: SettingKeys) => within.lineOf([...keys, ...inner]);
        const inline = Object(content[key]);
        // Codex's inline hooks are written as their file would be.
        this.#sources.push({ file: within.file, content: { [key]: inline[key] ?? inline }, lineOf, plugin });
      }
    }
  }

  #readDefinitions(place: string, kind: DefinitionKind): void {
    const isSkills = kind.files.endsWith(SKILL_FILE);
    const below = (folder: string, depth: number): string[] =>
      this.#list(path.posix.join(place, folder)).flatMap((name) => {
        const inner = path.posix.join(folder, name);
        if (/^(\.|node_modules$)/.test(name)) return [];
        return depth > 0 && this.#isFolder(path.posix.join(place, inner)) ? below(inner, depth - 1) : inner;
      });
    const isOneSkill = isSkills && this.scan.resolve(path.posix.join(place, SKILL_FILE));
    const found = isOneSkill
      ? [SKILL_FILE]
      : below('.', kind.files.startsWith('**') ? 5 : 1).filter((file) => isOfKind(kind, file));
    for (const file of place.endsWith('.md') ? [place] : found.map((each) => path.posix.join(place, each))) {
      const text = this.scan.read(file);
      if (text !== undefined) this.#definitions.set(file, readDefinition(file, text, kind));
    }
  }

  /** Where a path that a declaration gives leads, if that is in the workspace. A finding, if it leads nowhere. */
  #find(from: string, given: string, { source, keys }: Declaration, key: string): string | undefined {
    const place = path.posix.join(from, given, '.').replace(/\/$/, '');
    if (/^[/~$]|\*/.test(given) || /^\.\.(\/|$)/.test(place)) return undefined;
    if (this.scan.resolve(place)) return place;
    // Generators name the usual folder whether or not there is one, and nothing is lost by that.
    const isUsual = this.facts.definitions?.[key]?.dirs.some((dir) => path.posix.join(from, dir) === place);
    if (isUsual || !isMissing(place, this.project)) return undefined;
    const at = { file: source.file, line: source.lineOf([...keys, key]) };
    const message = `"${key}" names ${place}, which does not exist`;
    // A plugin loads without one of its parts, but cannot be installed without its source.
    this.#findings.push(
      (key === 'source' ? error : warning)('invalid-plugin', at, message, 'Add it, or fix the path.'),
    );
    return undefined;
  }

  #isFolder(place: string): boolean {
    const real = this.scan.resolveInside(place);
    return real !== undefined && statSync(real).isDirectory();
  }

  #list(folder: string): string[] {
    return this.#isFolder(folder) ? readdirSync(path.join(this.scan.dir, folder)).sort() : [];
  }
}
