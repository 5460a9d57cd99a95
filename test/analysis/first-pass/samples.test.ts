import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { inspectTrial } from '../../../src/analysis/first-pass/inspect-trial.js';
import { scrubAll } from '../../../src/support/secrets.js';
import { readTrace } from '../../../src/trace/read/read.js';
import { renderStep } from '../../../src/trace/render.js';

const samples = process.env.AHE_SAMPLES ?? '';

/** Model-labelled, by reading each trace. */
const EXPECTED = {
  // Its Write is refused, and it then says that it has created the file.
  'traces/claude-code-1.0.98.session.jsonl': [['ignored_error 7'], 33],
  // The half hour before the compaction is a wait for the person.
  'traces/claude-code-compaction.synthetic.jsonl': [[], 2],
  // It tests after its last edit, and explains the one script that fails.
  'atif/claude-code-fail.v1.7.json': [['command_timeout 32'], 840.7],
  'atif/claude-code-pass.v1.7.json': [['command_timeout 7', 'command_timeout 8'], 420.8],
  // These write only text files.
  'atif/openhands-golden.json': [[]],
  'atif/terminus-2-golden-summarization/trajectory.json': [[]],
  'atif/terminus-2-golden-summarization/trajectory.summarization-1-answers.json': [[]],
  'atif/terminus-2-golden-summarization/trajectory.summarization-1-questions.json': [[]],
  'atif/terminus-2-golden-summarization/trajectory.summarization-1-summary.json': [[]],
  // Only its trial's result, which is not among the samples, says that it timed out.
  'atif/terminus-2-golden-timeout.v1.6.json': [[]],
  'atif/conformance-v1/valid/audio-v1.8.json': [[], 3],
  'atif/conformance-v1/valid/embedded-subagent-v1.7.json': [[], 3],
  'atif/conformance-v1/valid/minimal-v1.0.json': [[], 2],
  'atif/conformance-v1/valid/multimodal-v1.6.json': [[], 5],
};

describe.skipIf(!samples)('the first pass on public samples', () => {
  it.each(Object.entries(EXPECTED))('%s', async (file, [expected, seconds]) => {
    const trajectory = await readTrace(path.join(samples, file));
    const { findings, time } = inspectTrial(
      { result: { task: file, status: 'unscored' }, trajectory, verifierLog: '' },
      [],
    );
    expect(findings.map(({ kind, step }) => `${kind} ${step}`)).toEqual(expected);
    expect(time?.total_sec).toBe(seconds);
    for (const { step, quote } of findings) expect(renderStep(scrubAll(trajectory.steps[step - 1]))).toContain(quote);
  });
});
