import { decodeText, isText } from './encoding.js';

const [CR, LF] = [0x0d, 0x0a];

/** Works on bytes, so that text in a code page such as Windows-1252 loses nothing else. */
export function withUnixLineEnds(bytes: Buffer): Buffer {
  return Buffer.from(bytes.filter((byte, index) => byte !== CR || bytes[index + 1] !== LF));
}

/** A script as a shell can run it: with Unix line ends, and with no byte order mark in front of its `#!`. */
export function runnableScript(bytes: Buffer): Buffer {
  if (isText(bytes)) return Buffer.from(decodeText(bytes));
  // A script with a NUL carries a payload, such as an archive.
  return bytes.includes(0) ? bytes : withUnixLineEnds(bytes);
}

/** By its name or its first line. */
export function isShellOrShebangScript(file: string, bytes: Buffer): boolean {
  return /\.(ba|z|k)?sh$/.test(file) || decodeText(bytes.subarray(0, 6)).startsWith('#!');
}
