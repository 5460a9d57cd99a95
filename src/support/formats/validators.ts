import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Ajv, CodeOptions, SchemaObject, ValidateFunction } from 'ajv';
import { assetPath } from '../assets.js';

/** Our own largest schemas were compiled by the build. Any other is compiled now. */
export function validatorOf(definition: SchemaObject): ValidateFunction {
  const prebuilt = prebuiltPath(definition);
  if (existsSync(prebuilt)) return createRequire(import.meta.url)(prebuilt);
  return newCompiler({ optimize: false }).compile(definition);
}

/** Named by the schema's content, so that one that has changed never meets an old validator. */
export function prebuiltPath(definition: SchemaObject): string {
  return assetPath(`dist/validators/${createHash('sha256').update(JSON.stringify(definition)).digest('hex')}.cjs`);
}

export function newCompiler(code: CodeOptions): Ajv {
  const options = { allErrors: true, verbose: true, strict: false, validateSchema: false, validateFormats: false };
  // Loaded only now, as a command whose validators are all prebuilt never needs it.
  const ajv: typeof import('ajv') = createRequire(import.meta.url)('ajv');
  return new ajv.Ajv({ ...options, logger: false, meta: false, code });
}
