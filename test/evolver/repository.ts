import { execFileSync } from 'node:child_process';
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { treesOf } from '../../src/workflows/mine/candidates/candidates.js';
import { GitHistory } from '../../src/workflows/mine/repository/repository.js';
import { writeTask } from '../../src/workflows/mine/task-files.js';
import { readTask } from '../dataset/fixtures.js';
import { folderWith } from '../sandbox/fixtures.js';

/** A git repository whose commits can be made into tasks, without running their tests. */
export class History {
  readonly dir = realpathSync(folderWith());
  #position = 0;

  constructor() {
    this.git('init', '-q', '--initial-branch=main');
  }

  git(...args: string[]): string {
    const identity = ['-c', 'user.name=test', '-c', 'user.email=test@localhost'];
    const options = { cwd: this.dir, env: { PATH: process.env.PATH }, encoding: 'utf8', stdio: 'pipe' } as const;
    return execFileSync('git', [...identity, ...args], options).trim();
  }

  write(files: Record<string, string | Buffer>): void {
    for (const [file, content] of Object.entries(files)) {
      mkdirSync(path.dirname(path.join(this.dir, file)), { recursive: true });
      writeFileSync(path.join(this.dir, file), content);
    }
  }

  commit(files: Record<string, string | Buffer>): string {
    this.write(files);
    this.git('add', '--force', '--', ...Object.keys(files));
    this.git('commit', '-qm', 'Change it');
    return this.git('rev-parse', 'HEAD');
  }

  async task(name: string, commit: string, { folder = '', ...more } = {}) {
    this.#position += 1;
    const candidate = { name, origin: 'real', commit, base: `${commit}^`, position: this.#position, ...more };
    const trees = await treesOf(await GitHistory.open(path.join(this.dir, folder)), candidate);
    const lists = { test_files: [], hidden_files: [], deciding_tests: [], regression_tests: [], related: [] };
    const commands = { image: 'node:22-bookworm', setup_command: 'true', test_command: 'node --test' };
    const out = path.join(this.dir, folder, '.ahe/tasks');
    const rest = { instruction: 'Mend it.', instruction_by: 'commit message', timeout_sec: 300 };
    await writeTask(out, { ...candidate, ...lists, ...commands, ...rest }, trees);
    return readTask(path.join(out, name));
  }
}
