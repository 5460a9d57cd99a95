// The change manifest of HARNESS.md v1.0, which records each change with its evidence, its prediction and its verdict.
// The rest of this folder reads manifests, and folds settled ones into one file.

import type { FromSchema } from 'json-schema-to-ts';
import { CONFIDENCES, INTERVAL_SCOPES, VERDICT_OUTCOMES, VERDICTS } from '../../support/events.js';
import { toJson } from '../../support/files/files.js';
import { Schema } from '../../support/formats/schema.js';
import { oneLine, printable } from '../../support/text/text.js';
import { COMPONENTS } from '../components.js';

const text = { type: 'string' } as const;
const number = { type: 'number' } as const;
const filled = { type: 'string', pattern: '\\S' } as const;
const names = { type: 'array', items: text } as const;
const count = { type: 'integer', minimum: 0 } as const;

const findings = {
  type: 'object',
  properties: {
    expected_fixes_verified: names,
    unexpected_fixes: names,
    regressions_observed: names,
    false_predictions: names,
  },
} as const;

export const tallySchema = {
  type: 'object',
  required: ['passes', 'failures', 'errors'],
  properties: { passes: count, failures: count, errors: count },
} as const;

const interval = {
  type: 'object',
  required: ['estimate', 'low', 'high', 'scope'],
  properties: { estimate: number, low: number, high: number, scope: { enum: INTERVAL_SCOPES } },
} as const;

const verdict = {
  verdict: { enum: VERDICTS },
  outcome: { enum: VERDICT_OUTCOMES, description: 'Why it has that verdict.' },
  confidence: { enum: CONFIDENCES, description: 'How sure it is that a kept change helps.' },
  verdict_reason: text,
  judged_in: { ...count, description: 'The round of the run that first gave this verdict.' },
  effect: {
    description: 'What the change does, with 95% intervals.',
    type: 'object',
    required: ['score', 'chance_of_helping', 'trials_with', 'trials_without'],
    properties: {
      score: { ...interval, description: 'The change in mean reward on unseen tasks, where 0.01 is a point.' },
      cost: { ...interval, description: 'The relative change in the cost of a trial.' },
      chance_of_helping: { type: 'number', minimum: 0, maximum: 1 },
      trials_with: tallySchema,
      trials_without: tallySchema,
    },
  },
  fired: {
    description: 'Of the trials that carried it, those whose traces show that it acted. Absent if traces cannot tell.',
    type: 'object',
    required: ['trials', 'of'],
    properties: { trials: count, of: count },
  },
} as const;

const change = {
  type: 'object',
  required: [
    'change_id',
    'component',
    'subtype',
    'file_path',
    'failure_evidence',
    'root_cause',
    'targeted_fix',
    'predicted_impact',
  ],
  properties: {
    change_id: filled,
    component: { enum: COMPONENTS },
    subtype: { enum: ['create', 'update', 'delete', 'register'] },
    file_path: filled,
    files: { ...names, description: 'Every file that the change touches.' },
    commit: { ...text, description: 'The commit that made the change.' },
    patch: { ...text, description: "The change as a unified diff, with paths from the workspace's root." },
    harness: { ...text, description: 'The id of the harness just after the change.' },
    variant: { ...text, description: "Which of a round's rival Evolve Agents made it." },
    summary: text,
    goal: { ...text, description: '`cost` for a change that is meant to lower cost, and need fix nothing.' },
    corrects: { ...names, description: "The files in which it changes or removes lines that the user's harness had." },
    failure_evidence: filled,
    root_cause: filled,
    targeted_fix: filled,
    predicted_impact: {
      type: 'object',
      required: ['expected_fixes', 'at_risk_regressions'],
      properties: { expected_fixes: names, at_risk_regressions: names, rationale: text },
    },
    ...verdict,
    earlier_verdicts: {
      description: 'What was said of it before later trials revised that, oldest first.',
      type: 'array',
      items: { type: 'object', required: ['verdict', 'outcome'], properties: verdict },
    },
    is_cut_short: { type: 'boolean', description: 'It is unproven because the budget ran out before it was judged.' },
    interval: {
      description:
        'The part of `effect` that the change was meant to move. With no `effect`, it is of the tasks of `counts`.',
      type: 'object',
      required: ['of', ...interval.required],
      properties: { of: { enum: ['pass_rate', 'cost'] }, ...interval.properties },
    },
    result: findings,
    counts: {
      description: 'Trials of each task that the verdict turned on, without the change and with it.',
      type: 'array',
      items: {
        type: 'object',
        required: ['task', 'after'],
        properties: { task: text, before: tallySchema, after: tallySchema },
      },
    },
    failed_trials: { ...names, description: 'Links to trials that failed with the change, and count against it.' },
    revert_commit: text,
    reverted_at: { ...text, description: 'When it was undone or dropped, if no commit did that.' },
    discarded_patch: { ...text, description: 'The file that holds what was undone.' },
  },
} as const;

export const manifestSchema = {
  title: 'Change Manifest, HARNESS.md v1.0',
  type: 'object',
  required: ['manifest_version', 'harness_spec_version', 'iteration', 'timestamp', 'author', 'changes', 'verification'],
  properties: {
    manifest_version: { enum: ['1.0'] },
    harness_spec_version: { enum: ['1.0'] },
    iteration: count,
    timestamp: { type: 'string', pattern: '^\\d{4}-\\d\\d-\\d\\d([T ]\\d\\d:\\d\\d.*)?$' },
    author: filled,
    run: { ...text, description: 'The `ahe evolve` run that made it.' },
    changes: { type: 'array', minItems: 1, items: change },
    verification: {
      type: 'object',
      required: ['status'],
      properties: {
        status: { enum: ['pending', 'draft', 'verified', 'reverted', 'partial'] },
        scheduled_at: text,
        completed_at: text,
        verdict: { enum: VERDICTS },
        policy: text,
        result: findings,
      },
    },
  },
} as const;

export type Change = FromSchema<typeof change>;
export type Manifest = FromSchema<typeof manifestSchema>;
export const manifestFormat = new Schema<Manifest>(manifestSchema);

export function isKept({ verdict, outcome }: Pick<Change, 'verdict' | 'outcome'>): boolean {
  return verdict !== undefined && verdict !== 'revert' && outcome !== 'open' && outcome !== 'unproven';
}

export function changeId(number: number, variant = ''): string {
  return `ch_${String(number).padStart(3, '0')}${variant}`;
}

export function newManifest(iteration: number, author: string, changes: Change[]): Manifest {
  return {
    manifest_version: '1.0',
    harness_spec_version: '1.0',
    iteration,
    timestamp: new Date().toISOString(),
    author,
    changes,
    verification: { status: 'pending' },
  };
}

/** The manifest once its changes carry their verdicts. Its status is `reverted` only once the files are. */
export function concludeManifest(manifest: Manifest, changes: Change[], policy: string): Manifest {
  const verdict =
    (['keep', 'revert'] as const).find((each) => changes.every((one) => one.verdict === each)) ?? 'partial';
  const isUndone = changes.every(({ revert_commit, reverted_at }) => revert_commit || reverted_at);
  const union = (key: keyof typeof findings.properties) => [
    ...new Set(changes.flatMap((one) => one.result?.[key] ?? [])),
  ];
  return {
    ...manifest,
    changes,
    verification: {
      ...manifest.verification,
      status: ({ keep: 'verified', revert: isUndone ? 'reverted' : 'pending', partial: 'partial' } as const)[verdict],
      completed_at: new Date().toISOString(),
      verdict,
      policy,
      result: {
        ...manifest.verification.result,
        expected_fixes_verified: union('expected_fixes_verified'),
        unexpected_fixes: union('unexpected_fixes'),
        regressions_observed: union('regressions_observed'),
        false_predictions: union('false_predictions'),
      },
    },
  };
}

export function commitMessage(change: Change): string {
  const { expected_fixes: fixes, at_risk_regressions: risks } = change.predicted_impact;
  const paragraphs = [
    `${change.change_id}: ${oneLine(change.summary ?? change.targeted_fix)}`,
    `Evidence: ${change.failure_evidence}`,
    `Root cause: ${change.root_cause}`,
    `Fix: ${change.targeted_fix}`,
    `Expected fixes: ${fixes.join(', ') || 'none'}\nAt risk: ${risks.join(', ') || 'none'}`,
    ...(change.verdict ? [`Verdict: ${change.verdict}. ${change.verdict_reason}`] : []),
    ...(change.confidence ? [`Confidence: ${change.confidence}`] : []),
  ];
  return withoutMentions(printable(paragraphs.join('\n\n')));
}

/** Once pushed, a model's "fixes #1" would close that issue, and its "@name" would notify that person. */
function withoutMentions(message: string): string {
  return message
    .replace(/(?<!\w)@(?=[\w-]+(?![\w-]|\.\w))/g, '@ ')
    .replace(
      /\b((?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+)(?=[\w./-]*#\d|GH-\d|https?:\S+\/issues\/\d)/gi,
      '$1issue ',
    );
}

export function revertMessage({ change_id, summary, targeted_fix, commit, verdict_reason }: Change): string {
  const subject = `Revert "${change_id}: ${oneLine(summary ?? targeted_fix)}"`;
  return printable(`${subject}\n\nThis reverts commit ${commit}.\n\n${verdict_reason}`);
}

/** A manifest's place in a workspace. The time keeps those of different runs apart, and in order. */
export function manifestPath({ timestamp, iteration }: Pick<Manifest, 'timestamp' | 'iteration'>): string {
  const time = timestamp.slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  return `manifests/${time}-iteration_${String(iteration).padStart(3, '0')}.json`;
}

/** Whether a path in a repository is one that `manifestPath` gives, or a record of folded manifests. */
export function isManifestPath(file: string): boolean {
  return /(^|\/)manifests\/(\d{8}-\d{6}-[^/]*\.json|folded(-[^/]+)?\.ndjson)$/.test(file);
}

export function manifestFiles(manifests: readonly Manifest[]): Map<string, Buffer> {
  return new Map(manifests.map((manifest) => [manifestPath(manifest), Buffer.from(toJson(manifest))]));
}

/** For use outside the run's own repository, which alone has its commits. Each change still has its patch. */
export function withoutRunCommits(manifest: Manifest): Manifest {
  const undoneAt = manifest.verification.completed_at ?? manifest.timestamp;
  const changes = manifest.changes.map(({ commit: _commit, revert_commit, ...change }) =>
    revert_commit ? { ...change, reverted_at: undoneAt } : change,
  );
  return { ...manifest, changes };
}

/** `commits` are by the id of the change. */
export function withCommits(manifest: Manifest, commits: Readonly<Record<string, string>>): Manifest {
  const changes = manifest.changes.map((change) => ({ ...change, commit: commits[change.change_id] ?? change.commit }));
  return { ...manifest, changes };
}
