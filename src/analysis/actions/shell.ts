/** What a call does, from the least to the most. A `chore` changes something, but neither writes code nor tries it. */
const EFFECTS = ['plan', 'look', 'wait', 'chore', 'edit', 'run', 'test'] as const;
export type ActionEffect = (typeof EFFECTS)[number];

export interface ActionBehaviour {
  effect: ActionEffect;
  writes: readonly string[];
  /** It writes a file, and runs nothing afterwards. */
  endsInEdit: boolean;
}

/** One simple command of a script. */
export interface ScriptCommand {
  /** As it was typed, less any here-document. */
  text: string;
  words: string[];
  effect: ActionEffect;
  writes: string[];
}

const KEYWORD = /^(if|then|else|elif|while|until|do|[!{])$/;
const HERE_DOCUMENT = /(?<!<)<<-? *\\?['"]?([A-Za-z_]\w*)['"]?/g;
const TOKEN =
  /#.*|\d?>&[\d-]|(?:\d|&)?>>?|<+|[|&;\n()]|(?:[^\s|&;()<>'"\\]+|\\[\s\S]|'[^']*'|"(?:[^"\\]+|\\[\s\S])*"?)+/g;
const LONGEST_SCRIPT_CHARS = 20_000;
const COMMAND_PREFIX =
  /^(\w+=.*|sudo|time|env|nohup|timeout|xargs|if|then|else|elif|while|until|do|[!{]|-.*|\d+[smh]?)$/s;
const PROGRAMS: Partial<Record<ActionEffect, string>> = {
  look: `cat ls head tail less more grep egrep rg find fd tree wc pwd cd echo printf which file stat du df ps sed awk nl
    sort uniq cut tr tee od xxd true test [ [[ for done fi } set export clear date`,
  wait: 'sleep wait watch',
  chore: 'mkdir rm rmdir cp mv ln touch chmod chown kill pkill patch apply_patch git pip pip3 apt apt-get',
};
const EFFECT_OF = new Map(
  EFFECTS.flatMap((effect) => PROGRAMS[effect]?.split(/\s+/).map((program) => [program, effect] as const) ?? []),
);
const GIT_LOOK = /^(status|diff|log|show|blame|grep|ls-files)$/;
const TEST = new RegExp(
  [
    /^((python[\d.]*|npx|bunx|uv run|poetry run|bundle exec) (-m )?)*(pytest|unittest|tox|jest|vitest|mocha|rspec|ctest|bats)\b/,
    /^(npm|pnpm|yarn|bun|deno|go|cargo|dotnet|mix|bazel|make|just|rake|mvnw?|gradlew?)( \S+){0,3} (tests?|check|nextest)\b/,
    /^(node|tsx) --test\b/,
    /^((python[\d.]*|node|bash|sh|ruby) (\S*\/)?)?([\w-]*[_.-])?(tests?|check|verify)([_.-][\w-]*)?\.(sh|py|[cm]?[jt]s|rb)\b/,
  ]
    .map(({ source }) => source)
    .join('|'),
);
const PATCHED_FILE = /^\*\*\* (?:Add|Update) File: (.+)$/gm;

function stronger(a: ActionEffect, b: ActionEffect): ActionEffect {
  return EFFECTS.indexOf(a) > EFFECTS.indexOf(b) ? a : b;
}

export function isRun(effect: ActionEffect): boolean {
  return effect === 'run' || effect === 'test';
}

export function patchedFiles(patch: string): string[] {
  return [...patch.matchAll(PATCHED_FILE)].map(([, file = '']) => file.trim());
}

/** A guess from the words alone, in which an unknown program counts as trying the work out. */
export function scriptBehaviour(script: string): ActionBehaviour {
  const parts = scriptCommands(script);
  const effect = parts.reduce<ActionEffect>(
    (most, part) => stronger(most, part.writes.length > 0 ? 'edit' : part.effect),
    'look',
  );
  return {
    effect,
    writes: parts.flatMap(({ writes }) => writes),
    endsInEdit: filesWrittenAfterLastRun(parts).length > 0,
  };
}

/** The files that are written after the last program has run. */
export function filesWrittenAfterLastRun(parts: readonly ScriptCommand[]): string[] {
  const lastRun = parts.findLastIndex(({ effect, writes }) => isRun(effect) && writes.length === 0);
  return parts.slice(lastRun + 1).flatMap(({ writes }) => writes);
}

export function scriptCommands(script: string): ScriptCommand[] {
  const parts: ScriptCommand[] = [];
  for (const { words, redirects, text } of simpleCommands(script)) {
    const effect = effectOf(words);
    const named = words[0] === 'apply_patch' ? patchedFiles(script) : writtenBy(words);
    // What a program prints into a file is its result, not an edit.
    const writes = (isRun(effect) ? named : [...named, ...redirects]).filter(
      (file) => !/^(\/dev\/|-)|\$|\.log$/.test(file),
    );
    // A draft that is moved into place is an edit of that place.
    const [draft = '', place = ''] = words[0] === 'mv' ? words.slice(-2) : [];
    const drafted = draft ? parts.find((part) => part.writes.includes(draft))?.writes : undefined;
    drafted?.splice(drafted.indexOf(draft), 1, place);
    parts.push({ text, words, effect, writes });
  }
  return parts;
}

function effectOf(words: readonly string[]): ActionEffect {
  const [program] = words;
  if (program === undefined || (program === 'git' && words.some((word) => GIT_LOOK.test(word)))) return 'look';
  return EFFECT_OF.get(program) ?? (TEST.test(words.slice(0, 6).join(' ').slice(0, 200)) ? 'test' : 'run');
}

function writtenBy(words: readonly string[]): string[] {
  const [program] = words;
  const isInPlace =
    (program === 'sed' || program === 'perl') && words.some((word) => /^(-[a-z]*i|--in-place)/.test(word));
  return isInPlace || (program === 'tee' && words.length > 1) ? words.slice(-1) : [];
}

/** The shell parser that guards permissions is exact, but would cost more than all the rest of the first pass. */
function simpleCommands(script: string) {
  const source = withoutHereDocuments(script).slice(0, LONGEST_SCRIPT_CHARS);
  const blank = () => ({ words: [] as string[], redirects: [] as string[], start: -1, end: -1 });
  let current = blank();
  const commands = [current];
  let operator: string | undefined;
  for (const { 0: token, index } of source.matchAll(TOKEN)) {
    if (token[0] === '#' || token === '\\\n') continue;
    if ('|&;\n()'.includes(token)) {
      current = blank();
      commands.push(current);
      operator = undefined;
      continue;
    }
    if (current.start < 0 && !KEYWORD.test(token)) current.start = index;
    current.end = index + token.length;
    if (/^[\d&]?[<>]/.test(token)) operator = token.includes('>&') ? undefined : token;
    else if (operator) {
      if (/^[1&]?>/.test(operator)) current.redirects.push(unquoted(token));
      operator = undefined;
    } else if (current.words.length > 0) current.words.push(unquoted(token));
    else if (!COMMAND_PREFIX.test(token)) current.words.push(programIn(token));
  }
  return commands.flatMap(({ start, end, ...command }) =>
    start < 0 ? [] : { ...command, text: source.slice(start, end) },
  );
}

/** A project's own `bin/test` is not the shell's `test`. */
function programIn(token: string): string {
  const name = unquoted(token.slice(token.lastIndexOf('/') + 1));
  return name === 'test' && token.includes('/') && !/^(\/usr)?\/bin\//.test(token) ? 'test.sh' : name;
}

function unquoted(word: string): string {
  return word[0] === '"' || word[0] === "'" ? word.slice(1, -1) : word;
}

function withoutHereDocuments(script: string): string {
  if (!script.includes('<<')) return script;
  let ending: string | undefined;
  const kept = script.split('\n').filter((line) => {
    const isBody = ending !== undefined;
    if (!isBody) ending = [...line.matchAll(HERE_DOCUMENT)][0]?.[1];
    else if (line.trim() === ending) ending = undefined;
    return !isBody;
  });
  return kept.join('\n');
}
