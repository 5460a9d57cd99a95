export async function replayCommand(_link: string, _flags: unknown, _invocation: unknown): Promise<void> {
  throw new Error('ahe replay is not written yet');
}
