import { FileFault } from '../files/file-fault.js';

type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be';

const MARK = '\uFEFF';

/** Only a byte order mark makes a file anything but UTF-8. */
function encodingOf([first, second]: Uint8Array): Encoding {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  return first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8';
}

export function isUtf16(bytes: Uint8Array): boolean {
  return encodingOf(bytes) !== 'utf-8';
}

/** Every character that the bytes hold, the mark and the carriage returns too. */
export function decodeVerbatim(bytes: Uint8Array): string {
  return new TextDecoder(encodingOf(bytes), { ignoreBOM: true }).decode(bytes);
}

/** The reverse of `decodeVerbatim`, in the encoding that `like` has. */
export function encodeVerbatim(text: string, like: Uint8Array): Buffer {
  const encoding = encodingOf(like);
  if (encoding === 'utf-8') return Buffer.from(text);
  const bytes = Buffer.from(text.startsWith(MARK) ? text : MARK + text, 'utf16le');
  return encoding === 'utf-16be' ? bytes.swap16() : bytes;
}

/**
 * Drops a byte order mark and reads Windows line ends as plain ones. A byte that is not valid becomes U+FFFD, so this
 * is for a program's output and for searching. What a person saved goes through `decodeFile`.
 */
export function decodeText(bytes: Uint8Array): string {
  return withNewlines(new TextDecoder(encodingOf(bytes)).decode(bytes));
}

/** As `decodeText`, but throws a `FileFault` that names `file` rather than lose a character. */
export function decodeFile(bytes: Uint8Array, file: string): string {
  const text = textIn(bytes);
  if (text === undefined) throw encodingFault(bytes, file);
  return withNewlines(text);
}

/** A carriage return alone ends a line only in a text that has no newline, as on an old Mac. */
function withNewlines(text: string): string {
  return text.replaceAll(text.includes('\n') ? '\r\n' : '\r', '\n');
}

/** Whether `decodeFile` accepts them. */
export function isText(bytes: Uint8Array): boolean {
  return textIn(bytes) !== undefined;
}

function textIn(bytes: Uint8Array): string | undefined {
  try {
    const text = new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
    // UTF-16 with no mark would pass for UTF-8, with a NUL after each letter.
    return text.includes('\0') ? undefined : text;
  } catch {
    return undefined;
  }
}

export function encodingFault(bytes: Uint8Array, file: string): FileFault {
  const text = decodeVerbatim(bytes);
  const firstLost = encodeVerbatim(text, bytes).findIndex((byte, index) => byte !== bytes[index]);
  const valid = firstLost < 0 ? text : decodeVerbatim(bytes.subarray(0, firstLost));
  const nul = valid.indexOf('\0');
  const problem =
    nul < 0
      ? `this line is not valid ${encodingOf(bytes).toUpperCase()}`
      : 'this line holds a NUL character, as UTF-16 does when it has no byte order mark';
  const line = (nul < 0 ? valid : valid.slice(0, nul)).split('\n').length;
  return new FileFault(file, problem, 'Save the file as UTF-8.', { line });
}

/** Such as an image or a sound. */
export function isBinary(bytes: Uint8Array): boolean {
  return bytes.includes(0) && !isUtf16(bytes);
}
