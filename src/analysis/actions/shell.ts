// Guesses what a shell script does from its words: whether it looks, edits, runs or tests, and which files it writes.

import { splitScript } from './split-script.js';

/** What a call does, from the least to the most. An `other_change` neither writes code nor tries it. */
const EFFECTS = ['plan', 'look', 'wait', 'other_change', 'edit', 'run', 'test'] as const;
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

const PROGRAMS: Partial<Record<ActionEffect, string>> = {
  look: `cat ls head tail less more grep egrep rg find fd tree wc pwd cd echo printf which file stat du df ps sed awk nl
    sort uniq cut tr tee od xxd true test [ set export clear date`,
  wait: 'sleep wait watch',
  other_change: 'mkdir rm rmdir cp mv ln touch chmod chown kill pkill patch apply_patch git pip pip3 apt apt-get',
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
  for (const { words, redirects, text } of splitScript(script)) {
    const effect = effectOf(words);
    const targets = words[0] === 'apply_patch' ? patchedFiles(script) : writtenBy(words);
    // What a program prints into a file is its result, not an edit.
    const writes = (isRun(effect) ? targets : [...targets, ...redirects]).filter(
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
