import type { HarnessCode } from '../../harness/harness.js';
import { InputError } from '../../support/errors.js';
import { Halt } from '../ending.js';
import { type Bundle, bundleHarness } from './bundle.js';
import { WorkspaceCode } from './workspace-code.js';

/** Bundles tools and middleware, and loads them once. Throws an `InputError` that names the file at fault. */
export async function loadCode(code: HarnessCode): Promise<Bundle> {
  const bundle = await bundleHarness(code);
  try {
    await (await WorkspaceCode.start(code, bundle)).close();
  } catch (error) {
    throw error instanceof Halt ? new InputError(error.message.replace(/(?<![.?])$/, '.')) : error;
  }
  return bundle;
}
