import type { FromSchema } from 'json-schema-to-ts';
import { ToolError } from '../agent/tools/tools.js';
import type { TraceReader } from '../evaluation/store/trace-reader.js';
import { isTry } from '../evaluation/store/tries.js';
import { COMPONENTS } from '../harness/components.js';
import { didYouMean, listSome } from '../support/text/text.js';
import type { Tally } from '../verdict/policy.js';

const prose = (description: string, maxLength = 2000) =>
  ({ type: 'string', pattern: '\\S', maxLength, description }) as const;
const tasks = (description: string) => ({ type: 'array', items: { type: 'string' }, description }) as const;

export const proposalSchema = {
  type: 'object',
  required: ['component', 'summary', 'failure_evidence', 'root_cause', 'targeted_fix', 'predicted_impact'],
  properties: {
    component: { enum: COMPONENTS, description: 'The component that the edits mainly change.' },
    summary: prose('What the change does, as a commit subject of about ten words.', 200),
    failure_evidence: prose('What went wrong, with a trace:// link to the step that shows it.'),
    root_cause: prose('Why it went wrong.'),
    targeted_fix: prose('How the edits remove that cause.'),
    predicted_impact: {
      type: 'object',
      required: ['expected_fixes', 'at_risk_regressions'],
      properties: {
        expected_fixes: tasks('Names of tasks that fail now and will pass.'),
        at_risk_regressions: tasks('Names of tasks that pass now and might break.'),
        rationale: { type: 'string', maxLength: 2000 },
      },
    },
  },
} as const;

export type Proposal = FromSchema<typeof proposalSchema>;

/** Refuses evidence that leads nowhere, and predictions that could not turn out false. */
export async function checkClaims(
  proposal: Proposal,
  { tallies, traces, isForCost }: { tallies: ReadonlyMap<string, Tally>; traces: TraceReader; isForCost?: boolean },
): Promise<void> {
  await traces.openAll(JSON.stringify(proposal));
  const cited = await traces.openAll(proposal.failure_evidence);
  if (!cited.some(({ link, result }) => !isTry(link) && (isForCost || result.status === 'fail'))) {
    const trial = isForCost ? 'a trial' : 'a failed trial';
    throw new ToolError(
      `failure_evidence needs a trace:// link to ${trial}${cited.some(({ link }) => isTry(link)) ? ' that is not a try' : ''}. The overview has such links.`,
    );
  }
  const { expected_fixes: fixes, at_risk_regressions: risks } = proposal.predicted_impact;
  const unknown = [...fixes, ...risks].find((task) => !tallies.has(task));
  if (unknown !== undefined) {
    const names = [...tallies.keys()];
    throw new ToolError(
      `There is no task named ${unknown}. ${didYouMean(unknown, names) ?? `Use: ${listSome(names, 30)}.`}`,
    );
  }
  if (fixes.length === 0 && !isForCost)
    throw new ToolError('expected_fixes must name at least one task that fails now.');
  const sound = fixes.filter((task) => tallies.get(task)?.failures === 0);
  if (sound.length > 0)
    throw new ToolError(`Take these out of expected_fixes, as they never fail: ${listSome(sound)}.`);
}
