// Reads what a fix adds, so that `leaks.ts` can keep it from the agent and `related.ts` can pair similar fixes.

import { type CommitFiles, changedFilesOf, textInTree } from '../repository/commit-files.js';
import { isConfiguration, isSource, isTest } from '../repository/path-kinds.js';
import { blankComments, blankCommentsAndStrings, linesNotIn, namesIn, stringsIn } from './source-text.js';

const MIN_LINE_CHARS = 8;
/** A shorter line could be anywhere by chance. */
const MIN_DISTINCT_LINE_CHARS = 25;
const MIN_TEXT_CHARS = 8;
const IS_CODE = /[=(+*/<>[.%&|-]|^(return|raise|throw|yield)\b/;
/** A signature or an import is the interface, which an instruction has to give. */
const IS_INTERFACE =
  /^((export|default|async|static|public|function|def|class|get|set|func|fn|pub)\s+)*(?!(if|for|while|switch|return)\b)[\w$]+\s*(<.*>)?\([^()]*\)\s*((:|->)[^=]*)?[{:;]$|^(import|from)\s/;
/** A made-up name, which a plain word such as `format` is not. */
const IS_COMPOUND = /[a-z][A-Z]|[A-Za-z]_[A-Za-z]/;

const DEFINED = /(?<=\b(?:function|def|class|export const) |\bexports\.)[\w$]+/g;
const WORDS_OF_PATTERN = /(?<=\(\/\^?)[\w ',:-]+/g;
/** A small project may not have used one of these yet. */
const KEYWORD =
  /^(if|else|elif|for|while|in|of|as|is|not|and|or|try|catch|except|throw|raise|with|new|return|const|let|var|function|def|class|async|await|import|from|require|typeof|length|[A-Z]\w*Error|Error)$/;

/** What a fix adds to the source. */
export interface Fix {
  paths: string[];
  /** Lines of code, without indentation or closing punctuation. */
  addedLines: string[];
  removedLines: string[];
  /** Those of the added lines that are long enough to recognise the fix by. */
  distinctLines: string[];
  /** Names that no source file had before. */
  newCompoundNames: string[];
  /** The new names, files and wording that the tests use, and that an agent could only guess. */
  needed: string[];
}

export function readFix(before: CommitFiles, after: CommitFiles): Fix {
  const changed = changedFilesOf(before, after);
  const paths = changed.filter(isSource);
  const gained = (from: CommitFiles, to: CommitFiles, path: string, read = blankComments) =>
    linesNotIn(read(path, textInTree(from, path)), read(path, textInTree(to, path)));
  const linesOf = (from: CommitFiles, to: CommitFiles) =>
    paths
      .flatMap((path) => gained(from, to, path))
      .filter((line) => IS_CODE.test(line) && !IS_INTERFACE.test(line))
      .map((line) => line.replace(/^[\s})]+|[\s;,:{]+$/g, ''))
      .filter((line) => line.replace(/\s/g, '').length >= MIN_LINE_CHARS);
  const addedLines = linesOf(before, after);

  const oldSource = [...before.keys()].filter(isSource);
  const oldText = oldSource.map((path) => blankComments(path, textInTree(before, path))).join('\n');
  const oldNames = namesIn(oldText);
  const addedCode = paths.flatMap((path) => gained(before, after, path, blankCommentsAndStrings)).join('\n');
  const newNames = [...namesIn(addedCode)].filter((name) => !oldNames.has(name));
  // The project may get a `parse` of its own long after it first called `JSON.parse`.
  const oldDefinitions = new Set(oldText.match(DEFINED));
  const defined = (addedCode.match(DEFINED) ?? []).filter((name) => !oldDefinitions.has(name));

  const tests = changed.filter(isTest);
  const testText = tests.flatMap((path) => gained(before, after, path)).join('\n');
  const testCode = tests.flatMap((path) => gained(before, after, path, blankCommentsAndStrings)).join('\n');
  // Tests may expect all of a message or a part of it, and the fix may put it together from parts.
  const addedText = paths.flatMap((path) => gained(before, after, path)).join('\n');
  const texts = [
    ...[...paths, ...tests].flatMap((path) => stringsIn(path, textInTree(after, path))),
    ...(testText.match(WORDS_OF_PATTERN) ?? []),
  ].filter(
    (text) =>
      text.length >= MIN_TEXT_CHARS && testText.includes(text) && addedText.includes(text) && !oldText.includes(text),
  );
  // The verifier restores these too, so a file that `exports` now points to has to have that name.
  const settings = changed
    .filter(isConfiguration)
    .map((path) => textInTree(after, path))
    .join('\n');
  const newFiles = paths.filter(
    (path) => !before.has(path) && (isImportedIn(testText, path) || settings.includes(path)),
  );
  const names = [...newNames, ...defined].filter((name) => name.length > 1 && isUsedIn(name, testCode, testText));
  return {
    paths,
    addedLines,
    removedLines: linesOf(after, before),
    distinctLines: addedLines.filter((line) => line.length >= MIN_DISTINCT_LINE_CHARS && !oldText.includes(line)),
    newCompoundNames: newNames.filter((name) => IS_COMPOUND.test(name)),
    needed: [
      ...new Set([
        ...newFiles,
        ...names,
        ...texts.filter((text) => !texts.some((other) => other !== text && other.includes(text))),
      ]),
    ],
  };
}

/** As a member, a call, a key or an import. A test's own variable may happen to have the name of one inside the fix. */
function isUsedIn(name: string, testCode: string, testText: string): boolean {
  const word = String.raw`(?<![\w$])${name.replaceAll('$', '\\$')}(?![\w$])`;
  const inCode = String.raw`\.${word}|${word}(\(|:|=[^=])|\bimport\b.*${word}|${word}.*(\brequire\(|\} = )|^${word},$|\b(new|extends|instanceof) ${word}`;
  return (
    !KEYWORD.test(name) && (new RegExp(inCode, 'm').test(testCode) || new RegExp(`["']${word}["']`).test(testText))
  );
}

function isImportedIn(testText: string, path: string): boolean {
  const module =
    path
      .replace(/(\/(index|__init__))?\.\w+$/, '')
      .split('/')
      .at(-1) ?? '';
  return testText
    .split('\n')
    .some((line) => /\b(import|require|from|source)\b|^\. /.test(line) && line.includes(module));
}
