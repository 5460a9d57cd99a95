import { sha256 } from './files.js';

/** A name as a safe folder, and as a part of a link. Upper case gets a hash too, since some file systems ignore case. */
export function slugOf(name: string): string {
  if (/^[a-z0-9]([a-z0-9._-]{0,62}[a-z0-9])?$/.test(name)) return name;
  const readable = name.replace(/[^A-Za-z0-9]+/g, '-').slice(0, 48);
  return `${readable.replace(/^-|-$/g, '') || 'task'}-${sha256(name).slice(0, 8)}`;
}
