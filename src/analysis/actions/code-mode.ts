const MAX_CODE_CHARS = 100_000;
const STRING = /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\.)*`/gs;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '' };

/** Codex's `exec` takes JavaScript that calls its other tools. This is a script of the commands and patches in it. */
export function commandsInCode(code: string): string | undefined {
  const source = code.slice(0, MAX_CODE_CHARS);
  const commands = [...source.matchAll(STRING)].flatMap(({ 0: literal, index }) => {
    const text = literal.slice(1, -1).replace(/\\(.)/gs, (_, char: string) => ESCAPES[char] ?? char);
    if (/\bcmd["']?\s*:\s*$/.test(source.slice(Math.max(0, index - 20), index))) return text.trim();
    return text.trimStart().startsWith('*** Begin Patch') ? `apply_patch <<'PATCH'\n${text.trim()}\nPATCH` : [];
  });
  return commands.join('\n') || undefined;
}
