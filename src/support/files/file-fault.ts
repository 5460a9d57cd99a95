import { InputError } from '../errors.js';

/** Something wrong in a file, in parts, so that it can be thrown or listed among findings. */
export class FileFault extends InputError {
  constructor(
    readonly file: string,
    readonly problem: string,
    readonly fix: string,
    readonly place: { line?: number; column?: number } = {},
  ) {
    super(`${[file, place.line, place.column].filter(Boolean).join(':')}: ${problem}. ${fix}`);
  }
}
