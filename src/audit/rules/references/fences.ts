// What the fenced blocks of a rules file name: the commands of a shell, and the entries of a drawn tree of files.

import type { Mention } from './mention.js';

const SHELL = /^(?:(?:ba|z)?sh|shell|console|shell-?session|terminal|powershell|pwsh)?$/i;
const ENTRY = /^([│|\s]*)(?:[├└]─+|[|`+]--) ?(\S+)(.*)/;

interface Fence {
  /** Of its opening mark. */
  line: number;
  mark: string;
  language: string;
  body: string[];
  under: string[];
}

/** `prose` is `lines` with the fenced ones blanked, and `start` is how many lines of the file come before them. */
export function mentionsInFences(
  lines: readonly string[],
  prose: readonly string[],
  start: number,
  under: string[],
): Mention[] {
  const fences: Fence[] = [];
  let open: Fence | undefined;
  for (const [at, line] of lines.entries()) {
    if (prose[at]) continue;
    const [, mark, language = ''] = /(`{3,}|~{3,})\s*(\S*)/.exec(line) ?? [];
    if (open && line.trim() === mark && mark.startsWith(open.mark)) open = undefined;
    else if (open) open.body.push(line);
    else if (mark) {
      const leadIn = prose.slice(0, at).findLast((each) => each.trim()) ?? [];
      open = { line: start + at + 1, mark, language, body: [], under: under.concat(leadIn) };
      fences.push(open);
    }
  }
  return fences.flatMap((fence) => {
    if (fence.body.some((line) => ENTRY.test(line))) return entriesOf(fence);
    return SHELL.test(fence.language) ? commandsOf(fence) : [];
  });
}

function commandsOf({ line: block, body, under }: Fence): Mention[] {
  // In a transcript, the lines with no prompt are output.
  const hasPrompts = body.some((line) => /^\s*\$ /.test(line));
  const found: Mention[] = [];
  let [comment, follows] = ['', false];
  for (let at = 0; at < body.length; at++) {
    const line = block + at + 1;
    let text = body[at]?.trim() ?? '';
    if (!text || text.startsWith('#')) {
      [comment, follows] = [text, false];
      continue;
    }
    while (text.endsWith('\\') && at + 1 < body.length) text = `${text.slice(0, -1)} ${body[++at]?.trim()}`;
    // What a here-document holds is not run.
    const ending = /<<-?\s*['"]?(\w+)/.exec(text)?.[1];
    while (ending && at < body.length && body[at]?.trim() !== ending) at++;
    if (hasPrompts && !text.startsWith('$ ')) continue;
    const wording = { before: `${comment} `, after: /\s#.*/.exec(text)?.[0] ?? '', under, whole: text };
    found.push({ kind: 'command', text: text.replace(/^\$ /, ''), line, block, follows, ...wording });
    follows = true;
  }
  return found;
}

function entriesOf({ line: block, body, under }: Fence): Mention[] {
  let root: string | undefined;
  let above: { indent: number; name: string; note: string }[] = [];
  return body.flatMap((whole, at): Mention[] => {
    const [, indent = '', name, note = ''] = ENTRY.exec(whole) ?? [];
    if (!name) {
      if (/^\s*[^│|\s#]/.test(whole) && !(above.length > 0 && /^\s/.test(whole)))
        [root, above] = [whole.trim().split(/\s+[#(←—]|\s\s/)[0], []];
      return [];
    }
    above = [...above.filter((each) => each.indent < indent.length), { indent: indent.length, name, note }];
    const text = above
      .map((each) => each.name)
      .join('/')
      .replaceAll('//', '/');
    const notes = above.slice(0, -1).map((each) => each.note);
    return [
      {
        kind: 'entry',
        text,
        line: block + at + 1,
        block,
        root,
        before: '',
        after: note,
        under: [...under.slice(0, -1), [under.at(-1), ...notes].join(' ')],
        whole,
      },
    ];
  });
}
