import { readFileSync, writeFileSync } from 'node:fs';

function number(value, width) {
  if (String(value).length > width) throw new RangeError(`${value} does not fit in ${width} digits`);
  return String(value).padStart(width, '0');
}

function text(value, width) {
  const field = Buffer.alloc(width, ' ');
  field.write(value); // Never writes part of a character.
  return field.toString();
}

const { date, sender, payments } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const records = [`H${date.slice(2).split('-').reverse().join('')}${text(sender, 20)}`];
const totals = { C: 0n, D: 0n };
let check = 0n;
for (const { account, amount, payee } of payments) {
  const [whole, fraction = ''] = amount.replace('-', '').split('.');
  const cents = BigInt(whole + fraction.padEnd(2, '0'));
  if (!cents) continue;
  const kind = amount.startsWith('-') ? 'D' : 'C';
  const digits = BigInt(account.replace(/\D/g, ''));
  totals[kind] += cents;
  check = (check + digits) % 10n ** 10n;
  records.push(`P${number(records.length, 4)}${number(digits, 10)}${kind}${number(cents, 12)}${text(payee, 20)}`);
}
records.push(`T${number(records.length - 1, 4)}${number(totals.C, 14)}${number(totals.D, 14)}${number(check, 10)}`);
while (records.length % 5) records.push('9'.repeat(48));
writeFileSync(process.argv[3], records.map((record) => `${text(record, 48)}\n`).join(''));
