import type { MinedTask } from '../record.js';

/** How a project is installed and tested. The test command gets the files to run as its arguments. */
export type Toolchain = Pick<MinedTask, 'image' | 'setup_command' | 'test_command' | 'setup_needs_source'>;

export interface Detection extends Partial<Toolchain> {
  /** Such as `Jest`. */
  runner?: string;
  lockFile?: string;
}
