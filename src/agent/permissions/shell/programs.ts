import { isKnown, type ShellArgument } from './words.js';

// What is known of particular programs and variables.

const names = (list: string) => new Set(list.split(' '));

const FILE_READERS = names('cat cmp comm cut diff egrep fgrep grep head md5sum nl od paste sha256sum tac tail wc');
const FILE_CHANGERS = names('chmod mkdir mv rm rmdir tee touch truncate');
const INERT = names(
  ': basename break cd continue df dirname du echo exit export false id ls nproc pwd readlink realpath return seq ' +
    'shift sleep stat tr true type uname which whoami',
);
const GIT_READERS = names('blame describe diff grep log ls-files ls-tree rev-list rev-parse shortlog show status');

const without = (option: RegExp) => (args: string[]) => !args.some((each) => option.test(each));
const only = (word: RegExp) => (args: string[]) => args.every((each) => word.test(each));

/** Programs that only read, so long as their arguments pass. */
const READ_ONLY_IF = new Map<string, (args: string[]) => boolean>([
  ['find', without(/^-(delete|fls|fprint)/)],
  ['sort', without(/^(-[^-]*[oT]|--[oct])/)],
  ['rg', without(/^--(pre|hostname-bin)/)],
  ['uniq', only(/^-\w+$/)],
  ['date', only(/^(\+|-u$)/)],
  ['mktemp', (args) => args.length === 0],
  ['set', only(/^([-+][euo]+|pipefail)$/)],
  [
    'sed',
    ([flag, script = '', ...files]) => flag === '-n' && /^\d+(,(\d+|\$))?p$/.test(script) && without(/^-/)(files),
  ],
  ['git', isGitRead],
]);

function isGitRead(args: string[]): boolean {
  const [verb = '', ...rest] = args[0] === '--no-pager' ? args.slice(1) : args;
  if (verb === 'branch') return only(/^(-[arv]+|--list|--show-current)$/)(rest);
  return GIT_READERS.has(verb) && without(/^(--(ou|op|ext|help)|-[^-]*O)/)(rest);
}

export function isReadOnly(program: string, args: ShellArgument[]): boolean {
  if (FILE_READERS.has(program) || INERT.has(program)) return true;
  if (program === 'printf' || program === 'test' || program === '[') return !takesVariableNames(program, args);
  const passes = READ_ONLY_IF.get(program);
  return passes !== undefined && args.every(isKnown) && passes(args.map(({ text }) => text));
}

/** What a common program does to the files that it is given. */
export function operandUse(program: string): 'read' | 'edit' | undefined {
  if (FILE_CHANGERS.has(program)) return 'edit';
  return FILE_READERS.has(program) || ['cp', 'rg', 'sed', 'sort'].includes(program) ? 'read' : undefined;
}

const NAME_TAKERS = names('declare getopts let local mapfile read readarray readonly typeset unset wait');

/** Such a builtin can set any variable, and runs the code in a name like `a[$(…)]`. */
export function takesVariableNames(program: string, args: ShellArgument[]): boolean {
  if (program === 'printf') return args.slice(0, 1).some((first) => !isKnown(first) || first.text.startsWith('-v'));
  if (program === 'test' || program === '[') return args.some(({ text, splits }) => splits || text === '-v');
  return NAME_TAKERS.has(program);
}

/** `git -C app push` is a `git push`. */
export function withoutGitOptions(args: string[]): string[] {
  let at = 0;
  while (args[at]?.startsWith('-')) at += /^(-[Cc]|--(git-dir|work-tree|namespace))$/.test(args[at] ?? '') ? 2 : 1;
  return args.slice(at);
}

/** Variables whose value bash runs. */
export const HOLDS_CODE = /^(BASH_ENV|ENV|PS4|PROMPT_COMMAND|BASH_ALIASES|BASH_CMDS|BASH_FUNC_.*)$/;

/** Variables that change which code a harmless-looking command loads, or where it acts. */
export const PROGRAM_ALTERING_VARIABLES =
  /^(.*PATH|AHE_WORKSPACE|HOME|IFS|TMPDIR|SHELL|.*OPTS|.*OPTIONS|.*PAGER|EDITOR|VISUAL|(LD|DYLD|GIT|XDG|NPM_CONFIG|npm_config)_.*|(PYTHON|PERL|RUBY|LESS).*)$/;

/** Variables that bash sets by itself. */
export const SET_BY_BASH =
  /^(_|BASH.*|(OLD)?PWD|REPLY|OPT(ARG|IND)|S?RANDOM|.*SECONDS|LINENO|SHLVL|FUNCNAME|IFS|PS\d)$/;
