import { open } from 'node:fs/promises';

/** A process that was killed may have left half a line, which must not spoil the next. */
export async function endLastLine(file: string): Promise<void> {
  const log = await open(file, 'a+');
  try {
    const { size } = await log.stat();
    if (size === 0) return;
    const { buffer } = await log.read(Buffer.alloc(1), 0, 1, size - 1);
    if (buffer.toString() !== '\n') await log.write('\n');
  } finally {
    await log.close();
  }
}
