import { rm } from 'node:fs/promises';
import path from 'node:path';
import type { AssistantSetting } from '../agent/assistant.js';
import type { Task } from '../dataset/task.js';
import { byTask } from '../evaluation/results.js';
import type { TrialResult } from '../evaluation/store.js';
import type { TraceReader } from '../evaluation/trace-reader.js';
import type { Harness } from '../harness/harness.js';
import { renderPrompt } from '../support/assets.js';
import { readStored, writeAtomically, writeJson } from '../support/files.js';
import { mapInParallel } from '../support/parallel.js';
import { clip, fenced, oneLine } from '../support/text.js';
import { diagnoseTask, diagnosisFormat } from './diagnosis.js';
import { renderDetail, renderOverview } from './digest.js';
import { findPatterns } from './patterns.js';

const RULES_CHARS = 4000;

export interface AnalysisRequest extends AssistantSetting {
  iteration: number;
  harness: Harness;
  tasks: readonly Task[];
  trials: readonly TrialResult[];
  traces: TraceReader;
  outDir: string;
  concurrency: number;
}

/** The Agent Debugger: a diagnosis of each task that failed, then the patterns among them. Returns the overview. */
export async function analyze(request: AnalysisRequest): Promise<string> {
  const { iteration, tasks, trials, outDir, emit } = request;
  const setting = { ...request, harness: describeHarness(request.harness) };
  const groups = byTask(trials);
  const failing = tasks.filter((task) => groups.get(task.name)?.some(({ status }) => status === 'fail'));
  emit({ type: 'analysis_started', iteration, tasks: failing.length });
  // Diagnoses wait here until the overview is written, so that a resume pays for none twice.
  const unfinished = path.join(outDir, 'unfinished');
  const findings = await mapInParallel(failing, request, async (task, signal) => {
    const file = path.join(unfinished, `${task.slug}.json`);
    const known = await readStored(file, diagnosisFormat).catch(() => undefined);
    const found = await diagnoseTask(task, groups.get(task.name) ?? [], { ...setting, signal }, known);
    if (found.answer) await writeJson(file, found.answer);
    await writeAtomically(path.join(outDir, 'detail', `${task.slug}.md`), renderDetail(found));
    if (found.shortfall)
      emit({ type: 'warning', message: `The debugger gave no diagnosis of ${task.name}: ${found.shortfall}` });
    emit({ type: 'task_analyzed', task: task.name });
    return found;
  });
  const overview = renderOverview(trials, findings, await findPatterns(findings, setting));
  await writeAtomically(path.join(outDir, 'overview.md'), overview);
  await rm(unfinished, { recursive: true, force: true });
  return overview;
}

function describeHarness({ rules, memory, tools, middleware, skills, delegates }: Harness): string {
  return renderPrompt('debugger/harness', {
    rules: fenced(clip(rules, RULES_CHARS)),
    tools: tools.map(({ name, description }) => `${name} (${oneLine(description, 200)})`).join('; ') || 'none',
    middleware: middleware.map(({ name }) => name).join(', ') || 'none',
    skills: skills.map(({ name }) => name).join(', ') || 'none',
    sub_agents: [...delegates.keys()].join(', ') || 'none',
    memory: memory ? oneLine(memory, 1000) : 'none',
  });
}
