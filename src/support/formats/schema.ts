import { createRequire } from 'node:module';
import type { ErrorObject, SchemaObject, ValidateFunction } from 'ajv';
import { InputError, messageOf } from '../errors.js';
import { didYouMean } from '../text/text.js';
import { validatorOf } from './validators.js';

const MAX_PROBLEMS = 8;

/** A JSON Schema, the type that it guarantees, and complaints that a person or a model can act on. */
export class Schema<T> {
  #validate?: ValidateFunction;

  constructor(readonly definition: SchemaObject) {}

  /** Each with the path of the value at fault. */
  faults(value: unknown): { at: (string | number)[]; problem: string }[] {
    this.#validate ??= validatorOf(this.definition);
    if (this.#validate(value)) return [];
    const causes = (this.#validate.errors ?? []).filter((error) => error.keyword !== 'if');
    const paths = new Map(causes.map((error) => [describe(error), error.instancePath.split('/').slice(1)]));
    return [...paths]
      .slice(0, MAX_PROBLEMS)
      .map(([problem, at]) => ({ at: at.map((key) => (/^\d+$/.test(key) ? Number(key) : key)), problem }));
  }

  problems(value: unknown): string[] {
    return this.faults(value).map(({ problem }) => problem);
  }

  accepts(value: unknown): value is T {
    return this.problems(value).length === 0;
  }

  /** `source` names the value in the error. */
  parse(value: unknown, source: string): T {
    if (this.accepts(value)) return value;
    throw new InputError(
      this.problems(value)
        .map((problem) => `${source}: ${problem}`)
        .join('\n'),
    );
  }
}

/** The schema of schemas. */
export const META_SCHEMA: SchemaObject = createRequire(import.meta.url)('ajv/dist/refs/json-schema-draft-07.json');
let checkSchema: ValidateFunction | undefined;

/** Why a schema that someone else wrote is not a JSON Schema, if it is not. */
export function schemaFault(definition: SchemaObject): string | undefined {
  checkSchema ??= validatorOf(META_SCHEMA);
  const { $schema: _dialect, ...keywords } = definition;
  const fault = checkSchema(keywords) ? undefined : checkSchema.errors?.[0];
  if (fault) return `${fault.instancePath} ${fault.message}`;
  if (isPlain(JSON.stringify(keywords))) return undefined;
  try {
    return '$async' in validatorOf(keywords) ? '$async is not a JSON Schema keyword' : undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** A small schema that the meta-schema accepts always compiles, unless it has a reference, a regex or a rare keyword. */
function isPlain(json: string): boolean {
  return json.length < 10_000 && !/"(\$\w+|pattern|patternProperties|nullable|id)":/.test(json);
}

function describe(error: ErrorObject): string {
  const at = error.instancePath.split('/').slice(1);
  const name = (...more: string[]) => [...at, ...more].join('.') || 'the top level';
  switch (error.keyword) {
    case 'additionalProperties': {
      const key = String(error.params.additionalProperty);
      const known = Object.keys(error.parentSchema?.properties ?? {});
      return `unknown key ${name(key)}. ${didYouMean(key, known) ?? `Known keys: ${known.join(', ')}.`}`;
    }
    case 'required':
      return `${name(error.params.missingProperty)} is missing`;
    case 'enum':
      return `${name()} must be one of: ${error.params.allowedValues.join(', ')}`;
    case 'type': {
      const keys = Object.keys(error.parentSchema?.properties ?? {}).slice(0, 3);
      const hint = keys.length > 0 ? `. It takes keys such as ${keys.join(', ')}.` : '';
      return `${name()} must be ${[error.params.type].flat().join(' or ')}, not ${typeName(error.data)}${hint}`;
    }
    case 'pattern':
      return String(error.data).trim() === '' ? `${name()} is blank` : `${name()} ${error.message}`;
    default:
      return `${name()} ${error.message}`;
  }
}

function typeName(value: unknown): string {
  if (value === null || value === undefined) return 'empty';
  if (typeof value === 'number') return String(value);
  return Array.isArray(value) ? 'a list' : typeof value;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** What lies under these keys in nested maps. */
export function valueAt(settings: unknown, keys: readonly string[]): unknown {
  return keys.reduce((value, key) => (isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined), settings);
}

/** A value as its author meant it: the task 17 is a name, and a null is a key left out. */
export function coerceToSchema(value: unknown, shape: SchemaObject | undefined): unknown {
  if (!shape) return value;
  if (typeof value === 'number' && shape.type === 'string') return String(value);
  if (Array.isArray(value)) return value.map((item) => coerceToSchema(item, shape.items));
  if (!isRecord(value)) return value;
  const given = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(given.map(([key, item]) => [key, coerceToSchema(item, shape.properties?.[key])]));
}
