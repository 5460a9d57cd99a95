export async function statusCommand(_flags: unknown, _invocation: unknown): Promise<void> {
  throw new Error('ahe status is not written yet');
}
