import { type Harness, readHarness } from '../harness/harness.js';
import type { Snapshot } from '../harness/snapshot.js';
import { renderPrompt } from '../support/assets.js';
import { inputFaultOf } from '../support/errors.js';
import { substitute } from '../support/text.js';
import { type Ending, Halt } from './ending.js';
import type { Bundle } from './isolate/bundle.js';
import { loadCode } from './isolate/load.js';
import { WorkspaceCode } from './isolate/workspace-code.js';
import { type AgentSetup, runAgent } from './loop.js';
import type { Machine } from './machine.js';

/** A harness whose code has been bundled, and has loaded once. */
export interface LoadedHarness extends Harness {
  bundle: Bundle;
}

/** Throws an `InputError` that names the workspace file at fault. Workspace code runs only in the isolate. */
export async function loadHarness(files: Snapshot): Promise<LoadedHarness> {
  const harness = readHarness(files);
  return { ...harness, bundle: await loadCode(harness) };
}

export async function loads(files: Snapshot): Promise<boolean> {
  return (await inputFaultOf(loadHarness(files))) === undefined;
}

export type CodeAgentSetup = Omit<AgentSetup, 'role' | 'system' | 'tools' | 'middleware'> & { machine: Machine };

/** Runs the agent that a workspace defines on one task. */
export async function runCodeAgent(harness: LoadedHarness, setup: CodeAgentSetup): Promise<Ending> {
  const code = await WorkspaceCode.start(harness, harness.bundle).catch((error) => {
    if (error instanceof Halt) return error;
    throw error;
  });
  if (code instanceof Halt) {
    setup.recorder.end(code.kind, code.message);
    return { kind: code.kind, detail: code.message };
  }
  try {
    const system = systemPrompt(harness, setup.machine.sandbox.paths.workdir);
    return await runAgent({ ...setup, role: 'agent', system, tools: code.tools, middleware: code.middleware });
  } finally {
    await code.close();
  }
}

function systemPrompt({ rules, memory }: Harness, workdir: string): string {
  const variables = new Map([
    ['date', new Date().toISOString().slice(0, 10)],
    ['working_directory', workdir],
  ]);
  const filled = substitute(rules, (name) => variables.get(name));
  return memory ? `${filled}\n\n${renderPrompt('agent/memory', { memory })}` : filled;
}
