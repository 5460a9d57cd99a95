export async function viewCommand(_flags: unknown, _invocation: unknown): Promise<void> {
  throw new Error('ahe view is not written yet');
}
