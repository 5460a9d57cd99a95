import { gitIn, readBlobs } from '../../support/git.js';
import { decodeText, isUtf16 } from '../../support/text/encoding.js';
import type { Revision } from './revision.js';

export const MAX_FILE_MB = 1;
const BATCH = { files: 2000, bytes: 8 * 2 ** 20 };

export type TrackedFile = { file: string } & (
  | { text: string; kind?: never }
  | { text?: never; kind: 'binary' | 'large' | 'missing' }
);

/** The plain files of one revision, read from git's objects. Links and submodules are not among them. */
export class RevisionFiles {
  private constructor(
    private readonly repository: string,
    /** Each file's blob, by its path in the project. */
    readonly blobs: ReadonlyMap<string, string>,
  ) {}

  /** Asks for no sizes, for which git would have to open every blob, or in a partial clone to fetch it. */
  static async of({ repository, folder, commit }: Revision): Promise<RevisionFiles> {
    const only = folder ? ['--', `:(literal)${folder}/`] : [];
    const listing = await gitIn(repository)(['ls-tree', '-r', '-z', commit, ...only]);
    const entries = [...listing.matchAll(/(?<=^|\0)100\d+ blob (\w+)\t([^\0]+)/g)];
    const start = folder ? folder.length + 1 : 0;
    return new RevisionFiles(repository, new Map(entries.map(([, id = '', file = '']) => [file.slice(start), id])));
  }

  /** A few megabytes at a time, in the order given. */
  async *read(files: readonly string[]): AsyncGenerator<TrackedFile[]> {
    for (let at = 0; at < files.length; at += BATCH.files) {
      const sized = await this.#withSizes(files.slice(at, at + BATCH.files));
      while (sized.length > 0) {
        let bytes = 0;
        const end = sized.findIndex(({ size, isLarge }) => {
          bytes += isLarge ? 0 : size;
          return bytes > BATCH.bytes;
        });
        const batch = sized.splice(0, end === -1 ? sized.length : end);
        const wanted = batch.filter(({ isLarge }) => !isLarge).map(({ id }) => id);
        const read = await readBlobs(this.repository, wanted);
        const contents = new Map(wanted.map((id, index) => [id, read[index]]));
        yield batch.map(({ file, id, isLarge }) =>
          isLarge ? { file, kind: 'large' } : decoded(file, contents.get(id)),
        );
      }
    }
  }

  async #withSizes(files: readonly string[]) {
    const ids = files.map((file) => this.blobs.get(file) ?? '');
    const answers = (await gitIn(this.repository)(['cat-file', '--batch-check'], `${ids.join('\n')}\n`)).split('\n');
    return files.map((file, index) => {
      const size = Number(answers[index]?.split(' ')[2] ?? 0);
      return { file, id: ids[index] ?? '', size, isLarge: size > MAX_FILE_MB * 2 ** 20 };
    });
  }
}

function decoded(file: string, content: Buffer | undefined): TrackedFile {
  if (!content) return { file, kind: 'missing' };
  return content.includes(0) && !isUtf16(content) ? { file, kind: 'binary' } : { file, text: decodeText(content) };
}
