import { readFileSync } from 'node:fs';

function field(value) {
  if (value == null) return '';
  if (typeof value === 'number') return String(value);
  const text = value.replace(/^[=+\-@]/, "'$&");
  return /^$|[,"\r\n]|^ | $/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

// UTF-8 bytes sort as code points do; JavaScript strings do not.
const rows = JSON.parse(readFileSync(process.argv[2], 'utf8'))
  .filter((contact) => contact.active !== false)
  .sort((a, b) => Buffer.compare(Buffer.from(a.name), Buffer.from(b.name)) || a.id - b.id)
  .map(({ id, name, email, tags, visits }) =>
    [id, name, email?.toLowerCase(), tags && [...new Set(tags)].join(';'), visits].map(field).join(','),
  );
process.stdout.write(`\ufeff${['id,name,email,tags,visits', ...rows].join('\r\n')}\r\n`);
