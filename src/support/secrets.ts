/** Shorter keys are placeholders such as `none`; masking them would mangle ordinary words. */
const SHORTEST_SECRET = 8;

export function secretsAmong(keys: readonly (string | undefined)[]): string[] {
  return [...new Set(keys)].filter((key): key is string => key !== undefined && key.length >= SHORTEST_SECRET);
}

export function redact(text: string, secrets: readonly string[]): string {
  return secrets.reduce((masked, secret) => masked.replaceAll(secret, '[redacted]'), text);
}
