import { diffWordsWithSpace, parsePatch, type StructuredPatchHunk } from 'diff';
import { FoldedText } from '../widgets.js';

const KINDS: Record<string, string> = { '+': 'added', '-': 'removed' };
const MAX_WORD_EDITS = 40;

export function Diff({ patch }: { patch: string }) {
  const files = parsed(patch);
  if (files.length === 0) return <FoldedText text={patch} kind="output" />;
  return (
    <>
      {files.map(({ oldFileName: from = '', newFileName: to = '', hunks }) => (
        <table class="diff" key={from + to}>
          <caption>
            {(to === '/dev/null' ? from : to).replace(/^[ab]\//, '')}
            <span class="muted">{from === '/dev/null' ? ' new file' : to === '/dev/null' && ' deleted'}</span>
          </caption>
          {hunks.map((hunk) => (
            <Hunk key={hunk.oldStart} {...hunk} />
          ))}
        </table>
      ))}
    </>
  );
}

/** Nothing, for a patch that would lose a part by being parsed. */
function parsed(patch: string) {
  try {
    return /^Binary file /m.test(patch) ? [] : parsePatch(patch).filter(({ newFileName }) => newFileName);
  } catch {
    return [];
  }
}

function Hunk({ oldStart, newStart, lines }: StructuredPatchHunk) {
  let [was, is] = [oldStart, newStart];
  return (
    <tbody>
      {lines.map((line, index) => {
        const sign = line.charAt(0);
        return (
          <tr key={index} class={KINDS[sign]}>
            <td class="number">{'- '.includes(sign) && was++}</td>
            <td class="number">{'+ '.includes(sign) && is++}</td>
            <td class="sign">{sign}</td>
            <td>{withEditsMarked(lines, index)}</td>
          </tr>
        );
      })}
    </tbody>
  );
}

/** Where one line replaces one other, the words that differ stand out. */
function withEditsMarked(lines: string[], index: number) {
  const own = lines[index] ?? '';
  const first = own.startsWith('-') ? index : index - 1;
  const signs = [-1, 0, 1, 2].map((offset) => lines[first + offset]?.charAt(0) || ' ').join('');
  const [before = '', after = ''] = [lines[first]?.slice(1), lines[first + 1]?.slice(1)];
  const words = /^[^-]-\+[^+]$/.test(signs) && diffWordsWithSpace(before, after, { maxEditLength: MAX_WORD_EDITS });
  if (!words) return own.slice(1);
  return words
    .filter(({ added, removed }) => (first === index ? !added : !removed))
    .map(({ value, added, removed }, at) => (added || removed ? <mark key={at}>{value}</mark> : value));
}
