import type { Readable } from 'node:stream';
import type { BackgroundProcesses } from './background.js';
import type { ShellDialect } from './scripts.js';
import type { ShellChannel } from './shell.js';

/** The little that differs between backends once a sandbox is running. */
export interface SandboxMachine {
  /** The account that a command asking for `user` runs under. */
  account(user: string | undefined): string;
  /** How `runBash` is to be spoken to, if not as `BASH`. */
  dialect?: ShellDialect;
  /** Starts `bash --norc -c script`. `bash` is its path, where that is known. */
  runBash(script: string, account: string, bash?: string): Promise<ShellChannel>;
  /** Starts `sh -c script`, on a machine whose image may have no bash. */
  runSh?(script: string, account: string): Promise<ShellChannel>;
  /** Extracts a tar archive from outside, for a machine that has no `tar` of its own. */
  extract?(archive: Readable, folder: string): Promise<void>;
  /** The reverse of `extract`. The archive holds the folder itself. */
  archive?(folder: string): Promise<Readable>;
  /** What runs beside the shells, if the machine knows better than a look at its `/proc`. */
  background?(): Promise<BackgroundProcesses | undefined>;
  /** Ends all but the first process, shells too. Without it, a shell whose channel has an `exitCode` is asked to. */
  endProcesses?(): Promise<void>;
  /**
   * Starts a machine on this one's files and network, in which the folders of the tests and of the reward are its
   * own. If it `sharesProcesses`, its root has one capability more, which is why the kernel keeps this one's
   * processes out of its entries in `/proc`.
   */
  startSecond?(sharesProcesses: boolean): Promise<SandboxMachine>;
  /** Seen from outside, so that nothing which runs in it can sway the answer. */
  isRunning?(): Promise<boolean>;
  /** Ends every process. */
  destroy(): Promise<void>;
}
