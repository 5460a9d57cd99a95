export const nonEmptyText = { type: 'string', minLength: 1 } as const;
export const positiveInteger = { type: 'integer', minimum: 1 } as const;
export const nonNegativeInteger = { type: 'integer', minimum: 0 } as const;
export const positiveNumber = { type: 'number', exclusiveMinimum: 0 } as const;
export const seconds = { ...positiveNumber, maximum: 604_800 } as const;
export const dollarAmount = { type: 'number', minimum: 0 } as const;
export const nameList = { type: 'array', items: nonEmptyText } as const;
export const textMap = { type: 'object', additionalProperties: { type: 'string' } } as const;

/** A copy of a schema with a description. Its type is the original's, from which the value's type is derived. */
export function described<Schema extends object>(schema: Schema, description: string): Schema {
  return { ...schema, description };
}
