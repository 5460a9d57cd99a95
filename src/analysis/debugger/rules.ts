import { type AgentTool, hostTool, ToolError } from '../../agent/tools/tools.js';
import { type OpenTrace, pageOfText } from '../../evaluation/store/trace-reader.js';
import type { HarnessOutline } from '../../harness/harness.js';
import { clip, fenced, listSome } from '../../support/text/text.js';
import { formatLink } from '../../trace/link.js';
import { mayHaveFailed } from '../record.js';
import type { DebuggerContext } from './context.js';
import { lineOfQuote } from './quotes.js';
import { LOADING_ORDER, type RuleFile, ruleFilesOfHarness, ruleFilesOfTrace } from './rule-files.js';

/** About 12,000 tokens: a fifth of an ample window, which leaves the default budget about ten calls. */
const RULES_CHARS = 48_000;
const DIFFERENCES_CHARS = 4000;
const PAGE_CHARS = 16_000;
const MAX_NAMED = 60;
const LINE_NUMBER = /^ *\d+\| ?/gm;
const LABELS = {
  always: '',
  loaded: ', which the agent loaded as it worked',
  in_folder: ', only for work in its folder',
};

/** The rules that some of the trials had. */
interface RulesVersion {
  harness?: HarnessOutline;
  files: RuleFile[];
  traces: readonly OpenTrace[];
}

export interface RulePlace {
  file: string;
  line: number;
  quote: string;
}

/** The rules of each trial that the debugger is shown, to read, search and cite. The first trial's are shown whole. */
export class TrialRules {
  private constructor(private readonly versions: readonly RulesVersion[]) {}

  /** With no traces, those of the harness that is being analyzed. */
  static async of(context: DebuggerContext, shown: readonly OpenTrace[] = []): Promise<TrialRules> {
    const { harness: analyzed, harnessOf, secrets } = context;
    if (!analyzed) return new TrialRules(shown.map((trace) => ({ files: ruleFilesOfTrace(trace), traces: [trace] })));
    const versions: RulesVersion[] = [];
    for (const id of new Set(shown.length > 0 ? shown.map(({ link }) => link.harness) : [analyzed.id])) {
      const harness = (id !== analyzed.id && (await harnessOf?.(id))) || analyzed;
      const traces = shown.filter(({ link }) => link.harness === id);
      versions.push({ harness, files: ruleFilesOfHarness(harness, secrets, traces), traces });
    }
    return new TrialRules(versions);
  }

  get harness(): HarnessOutline | undefined {
    return this.versions[0]?.harness;
  }

  /** Empty if none are known. */
  render(scale: number): string {
    const [first, ...others] = this.versions;
    if (!first) return '';
    const charsByFile = allocateChars(first.files, RULES_CHARS * scale);
    const shown = [...charsByFile].map(([{ file, text, loading }, room]) => {
      const label = loading === 'on_demand' ? '' : LABELS[loading];
      return `File ${file}${label}:\n${fenced(firstLines(numbered(text), room))}`;
    });
    const rest = first.files.filter((file) => !charsByFile.has(file)).map(({ file }) => file);
    return [
      ...shown,
      ...(rest.length > 0 ? [`Not shown here: ${listSome(rest, Math.ceil(MAX_NAMED * scale))}.`] : []),
      ...others.flatMap((other) => (other.harness ? differences(first, other, DIFFERENCES_CHARS * scale) : [])),
    ].join('\n\n');
  }

  /** For a search. A trace's own prompt is among its steps already. */
  texts(): { text: string; place(line: number): string }[] {
    const [first] = this.versions;
    return this.versions.flatMap((version) =>
      (version.harness ? version.files : [])
        .filter(({ file, text }) => version === first || textIn(first, file) !== text)
        .map(({ file, text }) => ({
          text,
          place: (line: number) => `${file}:${line}${version === first ? '' : ` (of ${linksOf(version)})`}`,
        })),
    );
  }

  tools(scale: number): AgentTool[] {
    if (this.versions.every(({ files }) => files.length === 0)) return [];
    const definition = {
      name: 'read_rules',
      description: "Reads a file of the agent's harness, or a prompt that was shown as one, with its lines' numbers.",
      inputSchema: {
        type: 'object',
        required: ['file'],
        properties: {
          file: { type: 'string' },
          line: { type: 'integer', minimum: 1, description: 'The line to start from.' },
          offset: { type: 'integer', minimum: 0, description: 'Or the character, as the page before says.' },
          trial: { type: 'string', description: "A trial's link, for its version of the file." },
        },
      },
    };
    type Arguments = { file: string; line?: number; offset?: number; trial?: string };
    const tool = hostTool<Arguments>(definition, ({ file, line = 1, offset, trial }) => {
      const isMeant = ({ link }: OpenTrace) => trial?.split('#')[0] === formatLink(link);
      const meant = this.versions.find(({ traces }) => traces.some(isMeant));
      const versions = meant ? [meant] : this.versions;
      const text = versions.map((version) => textIn(version, file)).find(Boolean);
      if (!text) {
        const names = new Set(versions.flatMap(({ files }) => files.map((each) => each.file)));
        throw new ToolError(`There is no such file. There are: ${listSome([...names], MAX_NAMED)}.`);
      }
      const lines = numbered(text);
      const start = offset ?? lines.slice(0, line - 1).reduce((sum, { length }) => sum + length + 1, 0);
      return pageOfText(lines.join('\n'), start, Math.ceil(PAGE_CHARS * scale)) || `It has ${lines.length} lines.`;
    });
    return [tool];
  }

  /** Whether any trial's rules have these words. */
  contains(quote: string): boolean {
    return locateIn(this.versions, { quote }) !== undefined;
  }

  /** Where a failing trial's rules have these words. A wrong file or line is put right. */
  locate(cited: Partial<RulePlace> & { quote: string }): RulePlace | undefined {
    const failing = this.versions.filter(({ traces }) => traces.some(({ result }) => mayHaveFailed(result)));
    return locateIn(failing, cited);
  }
}

function locateIn(
  versions: readonly RulesVersion[],
  cited: Partial<RulePlace> & { quote: string },
): RulePlace | undefined {
  const all = versions.flatMap(({ files }) => files);
  const named = all.filter(({ file }) => file === cited.file);
  for (const quote of new Set([cited.quote, cited.quote.replace(LINE_NUMBER, '')])) {
    for (const { file, text } of [...named, ...all]) {
      const line = lineOfQuote(text, quote, file === cited.file ? cited.line : undefined);
      if (line) return { file, line, quote };
    }
  }
  return undefined;
}

/** The room of each file that is shown. Short files are whole, and long ones of a kind share what is left. */
function allocateChars(files: readonly RuleFile[], room: number): Map<RuleFile, number> {
  const charsByFile = new Map<RuleFile, number>();
  let left = room;
  for (const loading of LOADING_ORDER.filter((each) => each !== 'on_demand')) {
    const own = files.filter((file) => file.loading === loading);
    const needs = new Map(own.map((file) => [file, numbered(file.text).join('\n').length]));
    const shares = new Map<RuleFile, number>();
    for (const [index, [file, need]] of [...needs].sort(([, a], [, b]) => a - b).entries()) {
      const heading = file.file.length + 60;
      const share = Math.min(need, Math.floor(left / (own.length - index)) - heading);
      if (share < Math.min(need, heading)) continue;
      shares.set(file, share);
      left -= share + heading;
    }
    for (const file of own) if (shares.has(file)) charsByFile.set(file, shares.get(file) ?? 0);
  }
  return charsByFile;
}

function numbered(text: string): string[] {
  return text
    .trimEnd()
    .split('\n')
    .map((line, index) => `${index + 1}| ${line}`.trimEnd());
}

function firstLines(lines: readonly string[], room: number): string {
  const whole = lines.join('\n');
  if (whole.length <= room) return whole;
  const start = whole.slice(0, Math.max(whole.lastIndexOf('\n', room), room / 2)).toWellFormed();
  const next = start.split('\n').length + (whole[start.length] === '\n' ? 1 : 0);
  return `${start}\n[lines ${next} to ${lines.length} are not shown here, but the agent had them]`;
}

/** What another trial's harness had that the first's lacked, and the other way round. */
function differences(first: RulesVersion, other: RulesVersion, room: number): string[] {
  const beyond = (one: RulesVersion, rest: RulesVersion) =>
    one.files.flatMap(({ file, text }) => {
      const known = new Set(textIn(rest, file)?.split('\n'));
      const lines = text.split('\n').map((line, index) => ({ line, place: `${file}:${index + 1}` }));
      return lines.filter(({ line }) => line.trim() && !known.has(line)).map(({ line, place }) => `${place}| ${line}`);
    });
  const sides = { 'also had': beyond(other, first), 'did not have': beyond(first, other) };
  return Object.entries(sides)
    .filter(([, lines]) => lines.length > 0)
    .map(([verb, lines]) => `The harness of ${linksOf(other)} ${verb}:\n${fenced(clip(lines.join('\n'), room / 2))}`);
}

const textIn = (version: RulesVersion | undefined, file: string) =>
  version?.files.find((each) => each.file === file)?.text;
const linksOf = ({ traces }: RulesVersion) => traces.map(({ link }) => formatLink(link)).join(' and ');
