import { isInAgentFolder, projectRootPattern } from '../../harness/external/mentions.js';
import type { Snapshot } from '../../harness/snapshot.js';
import { decodeText, isText } from '../../support/text/encoding.js';

/**
 * A harness names its files from its project's root. In a trial the project is the task's, and the harness lies
 * elsewhere, so those paths are pointed at its copy. A path that the harness does not have is the task's, and stays.
 * A path that a script puts together as it runs is not rewritten.
 */
export class Relocator {
  readonly #folders = new Set<string>();
  /** The root, the quote that may close it, and the path below it. A relative path has only the last. */
  readonly #projectPath = new RegExp(
    String.raw`(?:(?:${projectRootPattern()}|\$PWD|\$\(pwd\))(\\?"?)/|(?<![\p{L}\p{N}_./~$@})-])(?:\./)?)([\p{L}\p{N}_./-]+)`,
    'gu',
  );

  constructor(
    private readonly files: Snapshot,
    private readonly workspace: string,
  ) {
    for (const file of files.keys())
      for (const { index } of file.matchAll(/\//g)) this.#folders.add(file.slice(0, index));
  }

  /** In prose and scripts a name such as README.md may mean the task's, so only the agents' own folders count. */
  allFiles(): Map<string, Buffer> {
    const relocated = (content: Buffer) =>
      isText(content)
        ? Buffer.from(this.#rewrite(decodeText(content), (path) => this.#isInAgentFolder(path)))
        : content;
    return new Map([...this.files].map(([file, content]) => [file, relocated(content)]));
  }

  /** For the settings of hooks and MCP servers, whose commands may name any file of the harness. */
  commands(settings: unknown, key = ''): unknown {
    if (typeof settings === 'string') {
      const isOurs = (path: string) => this.files.has(path) || this.#isInAgentFolder(path);
      return ['command', 'args', 'cwd'].includes(key) ? this.#rewrite(settings, isOurs) : settings;
    }
    if (Array.isArray(settings)) return settings.map((each) => this.commands(each, key));
    if (typeof settings !== 'object' || settings === null) return settings;
    return Object.fromEntries(Object.entries(settings).map(([name, each]) => [name, this.commands(each, name)]));
  }

  #isInAgentFolder(path: string): boolean {
    return isInAgentFolder(path) && (this.files.has(path) || this.#folders.has(path));
  }

  #rewrite(text: string, isOurs: (path: string) => boolean): string {
    return text.replace(this.#projectPath, (whole, quote = '', path: string) =>
      isOurs(path.replace(/(?<![./])[./]+$/, '')) ? `${this.workspace}${quote}/${path}` : whole,
    );
  }
}
