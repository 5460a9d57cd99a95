export const nonEmptyText = { type: 'string', minLength: 1 } as const;
export const positiveInteger = { type: 'integer', minimum: 1 } as const;
export const seconds = { type: 'number', exclusiveMinimum: 0, maximum: 604_800 } as const;
export const dollarAmount = { type: 'number', minimum: 0 } as const;
export const nameList = { type: 'array', items: nonEmptyText } as const;
