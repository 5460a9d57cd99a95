import path from 'node:path';
import { count } from '../../support/text/text.js';
import { type Finding, warning } from '../finding.js';
import type { HarnessScan } from '../scan.js';

const MAX_INDEX_LINES = 200;
const MAX_INDEX_LINE_LENGTH = 150;
/** A few commands, or a short sample of style, belong in rules. */
const MAX_SAMPLE_LINES = 25;
const MAX_DEFINITION_LINES = 5;
const DEFINITION = /^\s*(export +)?(async +)?(def|class|function|func|fn) +\w+/m;
const CODE_LANGUAGE = /^(py(thon)?|[jt]sx?|javascript|typescript|go|rust|java|ruby|c|cpp)$/i;
const MEMORY_HEADING =
  /^#+\s*((long.term )?memor(y|ies)|lessons( learn(ed|t))?|learnings|experiences|记忆|经验(教训)?|教训)\s*$/i;
const DATED_ENTRY = /^\s*([-*]|#+)?\s*[[(*]*\d{4}[-/年]\d\d?[-/月]\d\d?/;
const MIN_MEMORIES = 3;

/** For a layout that has a place for tools and for memory. An agent CLI has none, and samples of code are usual in its rules. */
export function checkPastedContent(file: string, text: string): Finding[] {
  const lines = text.split('\n');
  const findings: Finding[] = [];
  const prose = [...lines];
  for (let start = 0; start < lines.length; start += 1) {
    const [, fence, language = ''] = /^\s*(`{3,}|~{3,})\s*(\w*)/.exec(lines[start] ?? '') ?? [];
    if (!fence) continue;
    let end = start + 1;
    while (end < lines.length && !lines[end]?.trim().startsWith(fence)) end += 1;
    const size = end - start - 1;
    const defines = DEFINITION.test(lines.slice(start + 1, end).join('\n'));
    if (
      size >
      (defines ? MAX_DEFINITION_LINES : CODE_LANGUAGE.test(language) ? MAX_SAMPLE_LINES : Number.POSITIVE_INFINITY)
    ) {
      findings.push(
        warning(
          'code-in-rules',
          { file, line: start + 1 },
          `${size} lines of code are pasted into the rules`,
          'Move them to a tool or a skill.',
        ),
      );
    }
    prose.fill('', start, end);
    start = end;
  }
  const memories = findMemories(prose);
  if (memories === undefined) return findings;
  return [
    ...findings,
    warning(
      'memory-in-rules',
      { file, line: memories + 1 },
      'memories are pasted into the rules',
      'Move them to MEMORY.md.',
    ),
  ];
}

/** A list under a heading that calls it memory, or a diary. */
function findMemories(lines: readonly string[]): number | undefined {
  let heading: number | undefined;
  let entries = 0;
  for (const [index, line] of lines.entries()) {
    if (line.startsWith('#')) [heading, entries] = [MEMORY_HEADING.test(line) ? index : undefined, 0];
    else if (/^\s*([-*]|\d+\.) /.test(line)) entries += 1;
    if (heading !== undefined && entries >= MIN_MEMORIES) return heading;
  }
  const dated = lines.flatMap((line, index) => (DATED_ENTRY.test(line) ? index : []));
  return dated.length >= MIN_MEMORIES ? dated[0] : undefined;
}

export function checkMemoryIndex(file: string, scan: HarnessScan): Finding[] {
  const lines = scan.text(file).trimEnd().split('\n');
  const findings: Finding[] = [];
  const shorten = 'Keep one short line for each topic, and move the detail to files in memory/.';
  if (lines.length > MAX_INDEX_LINES) {
    const message = `the memory index has ${lines.length} lines, which is over ${MAX_INDEX_LINES}`;
    findings.push(warning('memory-too-long', { file, line: MAX_INDEX_LINES + 1 }, message, shorten));
  }
  const long = lines.flatMap((line, index) => ([...line].length > MAX_INDEX_LINE_LENGTH ? index + 1 : []));
  if (long.length > 0) {
    const message = `the memory index has ${count(long.length, 'line')} over ${MAX_INDEX_LINE_LENGTH} characters`;
    findings.push(warning('memory-line-too-long', { file, line: long[0] }, message, shorten));
  }
  const exists = (target: string) =>
    [path.posix.dirname(file), 'memory'].some((from) => scan.resolve(path.posix.join(from, target)));
  for (const [index, line] of lines.entries()) {
    for (const target of namedFiles(line).filter((each) => !exists(each) && !exists(each.replaceAll('%20', ' ')))) {
      findings.push(
        warning(
          'memory-dead-link',
          { file, line: index + 1 },
          `it names ${target}, which is gone`,
          'Restore the file, or delete the line.',
        ),
      );
    }
  }
  return findings;
}

/** Links, and paths into memory/. Other paths in a lesson are usually a task's files. */
function namedFiles(line: string): string[] {
  const links = [...line.matchAll(/\]\(<?([^()<>#]{1,300}?)>?(?:#[^()]{0,300}| "[^"]{0,300}")?\)/g)].map(
    ([, target = '']) => target,
  );
  const mentions = line.match(/(?<![\w/])memory\/[\p{L}\p{N}_./-]{1,300}\.md/gu) ?? [];
  return [...new Set([...links, ...mentions])].filter((target) => !/^(\w+:|\/)|YYYY/.test(target));
}
