export const RULES = 12000;
export const TARIFFS = 24000;

/** Two tariffs share each rule. */
export const ruleOf = (tariff) => (tariff * 7919 + 13) % RULES;
export const termsOf = (rule) => ({ free: 3000 + ((rule * 37) % 90) * 100, base: 299 + (rule % 400), perKg: 20 + (rule % 53) });
