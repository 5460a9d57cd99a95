import type { FromSchema } from 'json-schema-to-ts';
import { Refusal } from '../agent/tools.js';
import { renderPrompt } from '../support/assets.js';
import { clip, listSome } from '../support/text.js';
import { componentAtFault, type DebuggerSetting, prose, type TaskFindings } from './diagnosis.js';
import { collectSubmission, type Submission } from './submission.js';

const DIAGNOSES_CHARS = 120_000;

const patternSchema = {
  type: 'object',
  required: ['title', 'explanation', 'component', 'tasks', 'suggestion'],
  properties: {
    title: prose('A short name for the pattern.', 120),
    explanation: prose('The cause that these tasks share.', 1000),
    component: componentAtFault,
    tasks: { type: 'array', minItems: 1, items: { type: 'string' }, description: 'Task names, exactly as given.' },
    suggestion: prose('One general change to the harness that would remove the cause.', 1000),
  },
} as const;

export type Pattern = FromSchema<typeof patternSchema>;
export type Patterns = Submission<{ patterns: Pattern[] }>;

/** Groups the tasks' diagnoses by the cause that they share. */
export async function findPatterns(findings: readonly TaskFindings[], setting: DebuggerSetting): Promise<Patterns> {
  const diagnosed = findings.flatMap(({ task, answer }) => (answer ? { name: task.name, ...answer } : []));
  if (diagnosed.length === 0) return { shortfall: 'no task was diagnosed' };
  const share = Math.floor(DIAGNOSES_CHARS / diagnosed.length);
  const diagnoses = diagnosed.map(
    ({ name, summary, component, root_cause, suggestion }) =>
      `### ${name}\n${clip(`${summary}\nComponent: ${component}\nRoot cause: ${root_cause}\nSuggestion: ${suggestion}`, share)}`,
  );
  return collectSubmission<{ patterns: Pattern[] }>(
    {
      system: renderPrompt('debugger/patterns'),
      instruction: `${setting.harness}\n\n## Diagnoses\n\n${diagnoses.join('\n\n')}`,
      tools: [],
      form: {
        name: 'submit_patterns',
        description: 'Hands in the failure patterns and ends your work.',
        inputSchema: {
          type: 'object',
          required: ['patterns'],
          properties: { patterns: { type: 'array', minItems: 1, maxItems: 10, items: patternSchema } },
        },
      },
      async check({ patterns }) {
        await setting.traces.openAll(JSON.stringify(patterns));
        const unknown = patterns
          .flatMap(({ tasks }) => tasks)
          .filter((task) => !diagnosed.some(({ name }) => name === task));
        if (unknown.length > 0) throw new Refusal(`These are not among the diagnosed tasks: ${listSome(unknown)}.`);
      },
    },
    setting,
  );
}
