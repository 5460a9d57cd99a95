/** The folder of public sample files, which are not ours to ship. Without it, says which tests are skipped. */
export function samplesFor(tests: string): string | undefined {
  const folder = process.env.AHE_SAMPLES || undefined;
  if (!folder) process.stderr.write(`Skipping ${tests}: AHE_SAMPLES does not name a folder of sample files\n`);
  return folder;
}
