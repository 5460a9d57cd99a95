export async function analyzeCommand(_path: string, _flags: unknown, _invocation: unknown): Promise<void> {
  throw new Error('ahe analyze is not written yet');
}
