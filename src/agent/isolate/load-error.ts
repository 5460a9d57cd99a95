import { InputError } from '../../support/errors.js';

/** A line of a workspace file. */
export interface CodeLocation {
  file: string;
  line: number;
}

/** A harness's tools or middleware do not compile or load. The message names the location too, if there is one. */
export class CodeLoadError extends InputError {
  constructor(
    message: string,
    readonly location?: CodeLocation,
    /** The message, for a reader who is shown the location beside it. */
    readonly problem = message,
  ) {
    super(message);
  }
}
