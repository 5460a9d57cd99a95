const OPENING = /^\s*\{\s*"(returncode|output|error)"/;

/** A result that mini-swe-agent 2 or Gemini's protocol gives as JSON, in which all its text is one escaped line. */
export function unwrapJsonResult(content: string): { text: string; isError?: boolean } | undefined {
  const fields = OPENING.test(content) ? parseFlatObject(content) : undefined;
  if (!fields) return undefined;
  const { returncode, output, error, exception_info: exception } = fields;
  if (returncode === undefined) {
    const text = error ?? output;
    return text !== undefined && Object.keys(fields).length === 1
      ? { text, isError: error ? true : undefined }
      : undefined;
  }
  // The tags are those of mini-swe-agent's other configurations.
  const { output_head: head = '', elided_chars: elided = 'some', output_tail: tail = '' } = fields;
  const printed = output ?? `${head}\n[${elided} characters elided]\n${tail}`;
  const opening = exception ? `<exception>${exception}</exception>\n` : '';
  return { text: `${opening}<returncode>${returncode}</returncode>\n<output>\n${printed}</output>` };
}

/** Nothing, unless it is an object of plain values. */
function parseFlatObject(json: string): Partial<Record<string, string>> | undefined {
  try {
    const entries = Object.entries(JSON.parse(json)).filter(([, value]) => value !== null);
    if (entries.some(([, value]) => typeof value === 'object')) return undefined;
    return Object.fromEntries(entries.map(([key, value]) => [key, String(value)]));
  } catch {
    return undefined;
  }
}
