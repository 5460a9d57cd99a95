import type { FromSchema } from 'json-schema-to-ts';
import { isRecord, Schema } from '../../support/formats/schema.js';
import type { Component } from '../components.js';
import { type Change, type Manifest, manifestSchema } from './manifest.js';

const text = { type: 'string' } as const;
const filled = { type: 'string', pattern: '\\S' } as const;
const names = { type: 'array', items: text } as const;

const COMPONENT_AT = {
  prompt: 'system_rules',
  tool_desc: 'tool_descriptions',
  tool_impl: 'tool_implementations',
  middleware: 'middleware',
  skill: 'skills',
} as const satisfies Record<string, Component>;

const { verdict, verdict_reason, result, reverted_at, discarded_patch, commit, patch } =
  manifestSchema.properties.changes.items.properties;

/** The dialect that the AHE paper's research loop writes, and the keys that verifying it adds. */
export const researchManifestSchema = {
  title: "Change Manifest, the research loop's dialect",
  type: 'object',
  required: ['iteration', 'changes'],
  properties: {
    iteration: manifestSchema.properties.iteration,
    changes: {
      type: 'array',
      minItems: 1,
      items: {
        type: 'object',
        required: ['id', 'description', 'files', 'predicted_fixes', 'constraint_level'],
        properties: {
          id: filled,
          type: text,
          description: filled,
          files: { type: 'array', minItems: 1, items: filled },
          failure_pattern: text,
          predicted_fixes: names,
          risk_tasks: names,
          constraint_level: { enum: ['prompt', 'tool_desc', 'tool_impl', 'middleware', 'skill'] },
          why_this_component: text,
          ...{ verdict, verdict_reason, result, reverted_at, discarded_patch, commit, patch },
        },
      },
    },
    verification: manifestSchema.properties.verification,
  },
} as const;

type ResearchManifest = FromSchema<typeof researchManifestSchema>;
export const researchManifestFormat = new Schema<ResearchManifest>(researchManifestSchema);

export function isResearchDialect(value: unknown): boolean {
  if (!isRecord(value) || 'manifest_version' in value || !Array.isArray(value.changes)) return false;
  return value.changes.some(
    (change) => isRecord(change) && ('predicted_fixes' in change || 'constraint_level' in change),
  );
}

/** That dialect has no time and no author, so those stay empty. */
export function fromResearchDialect({ iteration, changes, verification }: ResearchManifest): Manifest {
  const translated = changes.map(
    (change): Change => ({
      ...change,
      change_id: change.id,
      component: COMPONENT_AT[change.constraint_level],
      subtype: change.type === 'new' ? 'create' : 'update',
      file_path: change.files[0] ?? '',
      summary: change.description,
      failure_evidence: change.failure_pattern ?? '',
      root_cause: change.why_this_component ?? '',
      targeted_fix: change.description,
      predicted_impact: { expected_fixes: change.predicted_fixes, at_risk_regressions: change.risk_tasks ?? [] },
    }),
  );
  return {
    manifest_version: '1.0',
    harness_spec_version: '1.0',
    iteration,
    timestamp: '',
    author: '',
    changes: translated,
    verification: verification ?? { status: 'pending' },
  };
}
