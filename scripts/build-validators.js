// Compiles the schemas that most commands use ahead of time. At run time that would be a third of a short command's CPU.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import standaloneCode from 'ajv/dist/standalone/index.js';
import { FORMATS as ISOLATE_FORMATS } from '../dist/agent/isolate/formats.js';
import { analysisFormat } from '../dist/analysis/record.js';
import { anyRegistrationFormat } from '../dist/audit/checks/registration.js';
import { configFormat } from '../dist/config/file.js';
import { taskTomlFormat } from '../dist/dataset/task/toml.js';
import { trialResultSchema } from '../dist/evaluation/store/store.js';
import { registrationFormat, toolDescriptionFormat } from '../dist/harness/load/registration.js';
import { manifestFormat } from '../dist/harness/manifest/manifest.js';
import { profileSchema } from '../dist/harness/profiles/profiles.js';
import { runFormat } from '../dist/run/state.js';
import { META_SCHEMA } from '../dist/support/formats/schema.js';
import { newCompiler, prebuiltPath } from '../dist/support/formats/validators.js';
import { trajectoryFormat } from '../dist/trace/trace.js';

const FORMATS = [
  analysisFormat,
  anyRegistrationFormat,
  configFormat,
  manifestFormat,
  registrationFormat,
  runFormat,
  taskTomlFormat,
  toolDescriptionFormat,
  trajectoryFormat,
  ...Object.values(ISOLATE_FORMATS),
];

rmSync('dist/validators', { recursive: true, force: true });
mkdirSync('dist/validators');
for (const definition of [
  META_SCHEMA,
  profileSchema,
  trialResultSchema,
  ...FORMATS.map((format) => format.definition),
]) {
  const ajv = newCompiler({ source: true, optimize: true });
  writeFileSync(prebuiltPath(definition), standaloneCode(ajv, ajv.compile(definition)));
}
