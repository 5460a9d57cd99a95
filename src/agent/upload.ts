import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { agentsOf, type Harness } from '../harness/load/load.js';
import { isSandboxScript } from '../harness/load/references.js';
import type { Snapshot } from '../harness/snapshot.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import { isShellOrShebangScript, runnableScript } from '../support/text/line-ends.js';

/** Puts the workspace at `$AHE_WORKSPACE`, if anything in the sandbox may look for it there. */
export async function uploadHarnessIfUsed(harness: Harness, sandbox: Sandbox): Promise<void> {
  if (usesFilesInSandbox(harness)) await uploadFiles(harness.files, sandbox, sandbox.paths.harness);
}

export async function uploadFiles(files: Snapshot, sandbox: Sandbox, place: string): Promise<void> {
  const folder = await mkdtemp(path.join(tmpdir(), 'ahe-workspace-'));
  try {
    for (const [file, content] of files) {
      // A snapshot has no file modes, and bash cannot read a script that was saved on Windows.
      const isProgram = isSandboxScript(file) || isShellOrShebangScript(file, content);
      await mkdir(path.dirname(path.join(folder, file)), { recursive: true });
      await writeFile(path.join(folder, file), isProgram ? runnableScript(content) : content, {
        mode: isProgram ? 0o755 : 0o644,
      });
    }
    await sandbox.upload(folder, place);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function usesFilesInSandbox(harness: Harness): boolean {
  const runsFiles = agentsOf(harness).some(
    ({ skills, tools }) =>
      skills.some(({ resources }) => resources.length > 0) || tools.some(({ file }) => isSandboxScript(file)),
  );
  return runsFiles || [...harness.files.values()].some((content) => content.includes('AHE_WORKSPACE'));
}
