import { UNKNOWN_TEXT } from '../access.js';
import { isKnown, type ShellArgument, UNKNOWN_ARGUMENTS } from './words.js';

/** What a program that runs other commands would run. */
export interface Wrapped {
  commands?: ShellArgument[][];
  /** Shell code, which may have unknown parts. */
  script?: string;
  /** It takes shell code from its input. */
  readsScript?: boolean;
  assignments?: ShellArgument[];
  /** It may run more than is listed. */
  isUnclear?: boolean;
  /** It runs them in another folder. */
  changesFolder?: boolean;
  /** It adds nothing of its own to what it runs. */
  isTransparent?: boolean;
}

interface Syntax {
  /** Options that stand alone, and those that take a value. Any other leaves the command unclear. */
  flags?: RegExp;
  valued?: string[];
  /** Words between the options and the command. */
  operands?: number;
  isTransparent?: boolean;
}

const PREFIXES = new Map<string, Syntax>(
  Object.entries({
    builtin: { isTransparent: true },
    busybox: {},
    chroot: { operands: 1 },
    command: { flags: /^-p$/, isTransparent: true },
    doas: { flags: /^-n$/, valued: ['-u'] },
    env: { flags: /^(-i?|--ignore-environment)$/, valued: ['-u', '--unset'], isTransparent: true },
    exec: { flags: /^-c$/, isTransparent: true },
    flock: { flags: /^-[nsxo]+$/, valued: ['-w', '-E'], operands: 1 },
    ionice: { flags: /^-t$/, valued: ['-c', '-n'], isTransparent: true },
    nice: { flags: /^-\d+$/, valued: ['-n', '--adjustment'], isTransparent: true },
    nohup: { isTransparent: true },
    setsid: { flags: /^(-[fw]+|--fork|--wait)$/, isTransparent: true },
    stdbuf: { valued: ['-i', '-o', '-e'], isTransparent: true },
    strace: { flags: /^-[cfqtT]+$/, valued: ['-e', '-s'] },
    sudo: { flags: /^(-[EHnSkb]+|--preserve-env)$/, valued: ['-u', '-g', '--user', '--group'] },
    taskset: { flags: /^-c$/, operands: 1 },
    time: { flags: /^-[pv]$/, valued: ['-f'], isTransparent: true },
    timeout: {
      flags: /^(-v|--foreground|--preserve-status)$/,
      valued: ['-k', '-s', '--kill-after', '--signal'],
      operands: 1,
      isTransparent: true,
    },
    watch: { flags: /^-[bdegt]+$/, valued: ['-n'] },
    xargs: {
      flags: /^(-[0rtx]+|--null|--no-run-if-empty)$/,
      valued: ['-I', '-L', '-n', '-P', '-s', '-d', '-E', '--max-args', '--max-procs', '--delimiter'],
      isTransparent: true,
    },
  }),
);

const SHELLS = ['ash', 'bash', 'dash', 'ksh', 'sh', 'zsh'];
/** These run commands by ways that are not followed here. */
const OPAQUE = ['alias', 'compgen', 'enable', 'fc', 'nsenter', 'parallel', 'runuser', 'script', 'su', 'unshare'];

/** Undefined for a program that is not known to run others. */
export function wrappedCommandsOf(program: string, args: ShellArgument[]): Wrapped | undefined {
  if (SHELLS.includes(program)) return unwrapShell(args);
  if (program === 'find') return unwrapFind(args);
  if (program === 'eval') return { script: textOf(withoutDashes(args)), isTransparent: true };
  if (program === 'trap') return { script: textOf(withoutDashes(args).slice(0, 1)).replace(/^-\w*$/, '') };
  if (program === 'source' || program === '.') return unwrapScriptFile(withoutDashes(args)[0]);
  if (program === 'command' && /^-[vV]$/.test(args[0]?.text ?? '')) return { isTransparent: true };
  const hasOption = (letter: string) => args.some(({ text }) => text.startsWith('-') && text.includes(letter));
  const hasCallback = (program === 'mapfile' || program === 'readarray') && hasOption('C');
  if (OPAQUE.includes(program) || hasCallback || (program === 'hash' && hasOption('p'))) return { isUnclear: true };
  const syntax = PREFIXES.get(program);
  return syntax && unwrapPrefix(program, syntax, args);
}

function unwrapPrefix(program: string, syntax: Syntax, args: ShellArgument[]): Wrapped {
  const parsed = splitOptions(syntax, args);
  if (!parsed) return { isUnclear: true };
  const { options, rest } = parsed;
  const { isTransparent } = syntax;
  if (program === 'watch') return { script: textOf(rest) };
  if (program === 'flock' && rest[0]?.text === '-c') return { script: textOf(rest.slice(1)) };
  if (program === 'xargs' && rest.length > 0) {
    const marker = options.get('-I');
    if (marker?.includes(UNKNOWN_TEXT)) return { isUnclear: true };
    return { commands: [[...(marker ? withUnknownText(rest, marker) : rest), UNKNOWN_ARGUMENTS]], isTransparent };
  }
  const takesAssignments = program === 'env' || program === 'sudo';
  const start = rest.findIndex(({ text, splits }) => !takesAssignments || splits || !/^[^=\0]+=/.test(text));
  if (start < 0) return { assignments: rest, isTransparent: isTransparent && program !== 'env' };
  return {
    assignments: rest.slice(0, start),
    commands: [rest.slice(start)],
    changesFolder: program === 'chroot',
    isTransparent,
  };
}

function splitOptions({ flags, valued = [], operands = 0 }: Syntax, args: ShellArgument[]) {
  const options = new Map<string, string>();
  let at = 0;
  while (args[at]?.text.startsWith('-')) {
    const text = args[at++]?.text ?? '';
    if (text === '--') break;
    if (flags?.test(text)) continue;
    const option = valued.find((name) => text === name || text.startsWith(name.length > 2 ? `${name}=` : name));
    if (!option) return undefined;
    options.set(option, text === option ? (args[at++]?.text ?? '') : text.slice(option.length));
  }
  const skipped = args.slice(0, at + operands);
  return skipped.some(({ splits }) => splits) ? undefined : { options, rest: args.slice(skipped.length) };
}

function unwrapShell(args: ShellArgument[]): Wrapped | undefined {
  let letters = '';
  let at = 0;
  while (/^[-+]/.test(args[at]?.text ?? '')) {
    const text = args[at++]?.text ?? '';
    if (text === '--' || text === '-') break;
    if (/^--(norc|noprofile|posix|login)$/.test(text)) continue;
    if (text === '--version') return undefined;
    if (!/^[-+][celnsuvx]*o?$/.test(text)) return { isUnclear: true };
    letters += text;
    if (text.endsWith('o') && !/^(pipefail|errexit|nounset)$/.test(args[at++]?.text ?? '')) return { isUnclear: true };
  }
  const first = args[at];
  if (letters.includes('c')) return { script: first?.text ?? '', isTransparent: true };
  return !first || letters.includes('s') ? { readsScript: true, isTransparent: true } : unwrapScriptFile(first);
}

/** A script on disk is a program like any other, but one made on the spot is hidden code. */
function unwrapScriptFile(file: ShellArgument | undefined): Wrapped | undefined {
  return file && (file.splits || /^\0|\/(dev|proc)\//.test(file.text)) ? { isUnclear: true } : undefined;
}

function unwrapFind(args: ShellArgument[]): Wrapped {
  const commands: ShellArgument[][] = [];
  let open: ShellArgument[] | undefined;
  for (const each of args) {
    if (open && (each.text === ';' || (each.text === '+' && open.at(-1)?.text === '{}'))) open = undefined;
    else if (open) open.push(each);
    else if (/^-(exec|ok)(dir)?$/.test(each.text)) {
      open = [];
      commands.push(open);
    }
  }
  return {
    commands: commands.map((command) => withUnknownText(command, '{}')),
    changesFolder: args.some(({ text }) => /^-(exec|ok)dir$/.test(text)),
    // A hidden word could open an -exec, which a plain `;` then closes.
    isUnclear: args.some(({ splits }) => splits) || (!args.every(isKnown) && countOf(args, ';') > commands.length),
  };
}

function countOf(args: ShellArgument[], word: string): number {
  return args.filter(({ text }) => text === word).length;
}

function withUnknownText(args: ShellArgument[], marker: string): ShellArgument[] {
  return args.map((each) => ({ ...each, text: each.text.replaceAll(marker, UNKNOWN_TEXT) }));
}

function withoutDashes(args: ShellArgument[]): ShellArgument[] {
  return args[0]?.text === '--' ? args.slice(1) : args;
}

function textOf(args: ShellArgument[]): string {
  return args.map(({ text }) => text).join(' ');
}
