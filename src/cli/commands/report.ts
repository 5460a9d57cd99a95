export async function reportCommand(_flags: unknown, _invocation: unknown): Promise<void> {
  throw new Error('ahe report is not written yet');
}
