import path from 'node:path';
import { type Command, forEachChild, parse, type Redirect, type SyntaxNode } from 'unbash';
import { type Access, UNKNOWN_TEXT } from '../access.js';
import { literalPath } from '../resolve-paths.js';
import {
  HOLDS_CODE,
  isReadOnly,
  operandUse,
  PROGRAM_ALTERING_VARIABLES,
  takesVariableNames,
  withoutGitOptions,
} from './programs.js';
import { argumentOf, isKnown, type ShellArgument, type ShellVariables } from './words.js';
import { type Wrapped, wrappedCommandsOf } from './wrappers.js';

/** Stays as written, so that one rule fits every sandbox. */
export const WORKSPACE_VARIABLE = '$AHE_WORKSPACE';

const MAX_WRAPPING_DEPTH = 12;
const SYSTEM_FOLDER = /^(\/usr(\/local)?)?\/s?bin$/;
const NOT_A_FILE = /^\/dev\/(null|zero|u?random|stdout|stderr)$/;
const REPEATS = ['For', 'ArithmeticFor', 'While', 'Select', 'Function'];

/** What a script would do. Scripts inside it add to the same one. */
export class ScriptEffects {
  readonly accesses: Access[] = [];
  /** Where it changes folder to; undefined where that cannot be known. */
  readonly folderChanges: (string | undefined)[] = [];
  /** Places where bash would take a variable's value as an expression, and run any `$(…)` in it. */
  readonly evaluations: string[] = [];
  /** Whether it holds a quoted `$(…)` for such a place to run. */
  holdsQuotedCode = false;
}

/** What is known before a script starts, if the script does not change it. */
export interface KnownAtStart {
  variables: ShellVariables;
  /** A variable that names a fresh temporary file. */
  scratch?: string;
}

/** Walks one shell's script. */
export class ScriptReader {
  /** The variables that it sets, once for each time. */
  readonly assigned: string[] = [];
  setsAnyVariable = false;
  #repeats = 0;

  constructor(
    private readonly found: ScriptEffects,
    private readonly given: KnownAtStart = { variables: new Map() },
    private readonly depth = 0,
  ) {}

  read(source: string): void {
    this.#visit(parse(source), source);
  }

  assign(name: string, { text, source }: Pick<ShellArgument, 'text' | 'source'>): void {
    this.assigned.push(name);
    if (HOLDS_CODE.test(name) || name.includes(UNKNOWN_TEXT)) this.#unknown(source);
    else if (PROGRAM_ALTERING_VARIABLES.test(name))
      this.found.accesses.push({ kind: 'command', text, aliases: [], shown: source });
    if (name === 'CDPATH' || name === 'HOME') this.found.folderChanges.push(undefined);
  }

  #visit(node: SyntaxNode, source: string): void {
    const repeats = REPEATS.includes(node.type) ? 1 : 0;
    this.#repeats += repeats;
    this.#inspect(node, source);
    forEachChild(node, (child) => this.#visit(child, (node.type === 'Script' && node.source) || source));
    this.#repeats -= repeats;
  }

  #inspect(node: SyntaxNode, source: string): void {
    const shown = () => source.slice(node.pos, node.end);
    if (isUnreadable(node)) this.#unknown(node.type === 'Script' ? source : shown());
    if (evaluatesValue(node)) this.#evaluate(shown());
    const name = variableSetBy(node);
    if (name) this.assign(name, { text: `${name}=${UNKNOWN_TEXT}`, source: name });
    if (node.type === 'Assignment') this.assign(node.name, this.#argument(node));
    if (node.type === 'Redirect') this.#redirect(node);
    if (node.type === 'Word' && /\$\(|`/.test(this.#argument(node).text)) this.found.holdsQuotedCode = true;
    if (node.type === 'Command' && node.name) {
      const words = [node.name, ...node.args].map((word) => this.#argument(word));
      this.#run(words, this.#inputOf(node), this.depth);
    }
  }

  #run(words: ShellArgument[], input: string | undefined, depth: number): void {
    const [first, ...args] = words;
    if (!first) return;
    const shown = words.map((word) => word.source).join(' ');
    if (!isKnown(first) || /[\s'"]/.test(first.text) || depth > MAX_WRAPPING_DEPTH) {
      this.#unknown(shown);
      return;
    }
    const program = path.posix.basename(first.text);
    // `./ls` is not the `ls` that a rule allows, but `./rm` may well be the `rm` that one denies.
    const isStandard = program === first.text || SYSTEM_FOLDER.test(path.posix.dirname(first.text));
    const wrapped = wrappedCommandsOf(program, args);
    const texts = args.map(({ text }) => text);
    const line = (name: string, rest = texts) => [name, ...rest].join(' ');
    this.found.accesses.push({
      kind: 'command',
      shown,
      text: line(isStandard ? program : first.text),
      aliases: [line(first.text), line(program, program === 'git' ? withoutGitOptions(texts) : texts), line(program)],
      harmless: isStandard && (wrapped?.isTransparent || isReadOnly(program, args)),
    });
    this.#noteEffects(program, args, shown);
    if (wrapped) this.#runWrapped(wrapped, shown, input, depth + 1);
  }

  #runWrapped(wrapped: Wrapped, shown: string, input: string | undefined, depth: number): void {
    const script = wrapped.readsScript ? (input ?? UNKNOWN_TEXT) : wrapped.script;
    if (wrapped.isUnclear || script?.includes(UNKNOWN_TEXT)) this.#unknown(shown);
    if (wrapped.changesFolder) this.found.folderChanges.push(undefined);
    for (const each of wrapped.assignments ?? []) this.#assignWord(each);
    for (const command of wrapped.commands ?? []) this.#run(command, input, depth);
    if (!script) return;
    const movesBefore = this.found.folderChanges.length;
    new ScriptReader(this.found, undefined, depth).read(script.replaceAll(UNKNOWN_TEXT, '${_}'));
    if (this.#repeats > 0 && this.found.folderChanges.length > movesBefore) this.found.folderChanges.push(undefined);
  }

  #noteEffects(program: string, args: ShellArgument[], shown: string): void {
    const operands = args.filter(({ text }) => !text.startsWith('-'));
    if (['eval', 'source', '.', 'trap'].includes(program)) this.setsAnyVariable = true;
    if (takesVariableNames(program, args)) this.#evaluate(shown);
    if (program === 'export') for (const each of operands) this.#assignWord(each);
    if (['cd', 'pushd', 'popd'].includes(program)) {
      const [folder] = operands;
      this.found.folderChanges.push(folder && this.#repeats === 0 ? pathOf(folder) : undefined);
    }
    const kind = operandUse(program);
    if (!kind) return;
    for (const each of operands.filter(isKnown)) {
      this.found.accesses.push({ kind, path: pathOf(each), shown: each.source, harmless: true });
    }
  }

  #redirect({ operator, target }: Redirect): void {
    if (!target || (target.parts?.length === 1 && target.parts[0]?.type === 'ProcessSubstitution')) return;
    const file = this.#argument(target);
    const isDescriptor = operator.endsWith('&') && /^(\d+-?|-)$/.test(file.text);
    const isScratch = this.given.scratch !== undefined && file.source === `"$${this.given.scratch}"`;
    if (isDescriptor || isScratch || NOT_A_FILE.test(file.text)) return;
    const access = { path: pathOf(file), shown: file.source };
    if (operator.includes('<')) this.found.accesses.push({ kind: 'read', ...access });
    if (operator.includes('>')) this.found.accesses.push({ kind: 'edit', ...access });
  }

  /** The text that a command is given on standard input, if it is written out. */
  #inputOf({ redirects }: Command): string | undefined {
    const input = redirects.findLast(({ operator }) => operator.startsWith('<'));
    if (!input || input.descriptor || redirects.some(({ descriptor }) => isStandardInput(descriptor))) return undefined;
    if (input.type === 'HereString') return input.target && this.#argument(input.target).text;
    if (input.type !== 'HereDoc') return undefined;
    const isExpanded = !input.delimiter?.quoted && /[$`\\]/.test(input.body.text);
    return isExpanded ? `${input.body.text}\n${UNKNOWN_TEXT}` : input.body.text;
  }

  #assignWord(word: ShellArgument): void {
    this.assign(word.text.split(/\+?=/, 1)[0] ?? '', word);
  }

  #evaluate(shown: string): void {
    this.setsAnyVariable = true;
    this.found.evaluations.push(shown);
  }

  #argument(word: Parameters<typeof argumentOf>[0]): ShellArgument {
    return argumentOf(word, this.given.variables);
  }

  #unknown(shown: string): void {
    this.found.accesses.push({ kind: 'unknown', shown });
  }
}

function pathOf(word: ShellArgument): string | undefined {
  if (word.text.includes(WORKSPACE_VARIABLE)) return undefined;
  if (!word.source.startsWith('~')) return literalPath(word.text);
  return isKnown(word) && /^~(\/|$)/.test(word.source) ? word.text : undefined;
}

function isStandardInput(descriptor: Redirect['descriptor']): boolean {
  return descriptor?.type === 'FileDescriptor' && descriptor.value === 0;
}

function isUnreadable(node: SyntaxNode): boolean {
  if (node.type === 'Script') return Boolean(node.errors?.length);
  return node.type === 'Unknown' || ('script' in node && !node.script);
}

function variableSetBy(node: SyntaxNode): string | undefined {
  if (node.type === 'For' || node.type === 'Select' || node.type === 'Coproc') return node.name?.value;
  if (node.type === 'FileDescriptorVariable') return node.name;
  if (node.type !== 'ParameterExpansion' || node.operation?.type !== 'Default') return undefined;
  return node.operation.operator.endsWith('=') ? node.parameter : undefined;
}

function evaluatesValue(node: SyntaxNode): boolean {
  const isExpression = (word?: { value: string }) => word !== undefined && !/^(\s*-?\d*|[@*]|\$[?#])$/.test(word.value);
  switch (node.type) {
    case 'ArithmeticCommandExpansion':
      return true;
    case 'ArithmeticWord':
      return isExpression(node);
    case 'Assignment':
      return isExpression(node.index) || /RANDOM$|^(OPTIND|HISTCMD|SECONDS)$/.test(node.name);
    case 'ArrayValue':
      return node.elements.some(({ text }) => text.startsWith('['));
    case 'FileDescriptorVariable':
      return node.name.includes('[');
    case 'ParameterExpansion':
      return node.prefix === '!' || isExpression(node.index);
    case 'Slice':
      return isExpression(node.offset) || isExpression(node.length);
    case 'Transform':
      return node.operand.value === 'P';
    case 'TestUnary':
      return node.operator === '-v';
    case 'TestBinary':
      return /^-(eq|ne|[lg][te])$/.test(node.operator) && (isExpression(node.left) || isExpression(node.right));
    default:
      return false;
  }
}
