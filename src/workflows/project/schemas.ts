import { analysisSchema } from '../../analysis/record.js';
import { configSchema } from '../../config/schema/schema.js';
import { resultsSchema } from '../../evaluation/store/results.js';
import { trialResultSchema } from '../../evaluation/store/store.js';
import { registrationSchema, subAgentSchema, toolDescriptionSchema } from '../../harness/load/registration.js';
import { manifestSchema } from '../../harness/manifest/manifest.js';
import { researchManifestSchema } from '../../harness/manifest/research-dialect.js';
import { profileSchema } from '../../harness/profiles/profiles.js';
import { runSchema } from '../../run/state.js';
import { toJson } from '../../support/files/files.js';
import { conversationSchema } from '../interactive/conversation.js';
import { conversationEventSchema, conversationInputSchema } from '../interactive/events.js';

const keys = configSchema.properties;

/** ahe.yaml may say `agent: codex`, which is read as `agent: {name: codex}`. An editor must accept both. */
function orItsName(schema: { properties: { name: object } }): object {
  return { anyOf: [schema.properties.name, schema] };
}

/** The content of `schemas/`, by file name. `npm run generate` writes it. */
export function publishedSchemas(): [string, string][] {
  const schemas = {
    'ahe-config': {
      ...configSchema,
      properties: { ...keys, agent: orItsName(keys.agent), model: orItsName(keys.model) },
    },
    'code-agent': registrationSchema,
    'sub-agent': subAgentSchema,
    'tool-description': toolDescriptionSchema,
    'change-manifest': manifestSchema,
    'research-manifest': researchManifestSchema,
    profile: profileSchema,
    results: resultsSchema,
    'trial-result': trialResultSchema,
    run: runSchema,
    analysis: analysisSchema,
    conversation: conversationSchema,
    'run-event': conversationEventSchema,
    'run-input': conversationInputSchema,
  };
  return Object.entries(schemas).map(([name, schema]) => [
    `${name}.schema.json`,
    toJson({ $schema: 'http://json-schema.org/draft-07/schema#', ...schema }),
  ]);
}
