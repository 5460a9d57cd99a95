import { existsSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { isInside } from '../../../support/files/files.js';

/** What a trial must not see of its task. */
const WITHHELD = ['tests', 'solution', 'steps'];

/** The host files that a task's compose file may use. */
export class AllowedHostFiles {
  readonly #context: string;
  readonly #root: string;
  readonly #withheld: string[];

  constructor(contextDir: string) {
    this.#context = followLinks(contextDir);
    this.#root = followLinks(path.dirname(contextDir));
    // A separate verifier is made from tests/ itself.
    this.#withheld = WITHHELD.map((name) => followLinks(path.join(this.#root, name))).filter(
      (folder) => !isInside(folder, this.#context),
    );
  }

  /** Why `file` is out of bounds, if it is. */
  fault(file: string): string | undefined {
    const real = path.isAbsolute(file) ? followLinks(file) : undefined;
    if (!real || !(isInside(this.#root, real) || isInside(this.#context, real))) return "outside the task's folder";
    return this.#withheld.some((folder) => isInside(folder, real)) ? "part of the task's tests or solution" : undefined;
  }

  /** For a path with no link in it. A withheld folder itself is kept, empty, as a file may mount over it. */
  withholds(file: string): boolean {
    return this.#withheld.some((folder) => isInside(folder, path.dirname(file)));
  }
}

export function followLinks(file: string): string {
  return existsSync(file) ? realpathSync(file) : path.resolve(file);
}
