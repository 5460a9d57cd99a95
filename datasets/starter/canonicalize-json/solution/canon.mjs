import { readFileSync } from 'node:fs';

function refuse(status, message) {
  console.error(message);
  process.exit(status);
}

const source = readFileSync(0, 'utf8');
try {
  JSON.parse(source);
} catch {
  refuse(2, 'invalid json');
}
// The text is valid, so commas and colons carry no information.
const tokens = source.match(/"(?:[^"\\]|\\.)*"|[[\]{}]|[\w.+-]+/g).reverse();

function string(text) {
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `"${text.replace(/["\\]/g, '\\$&').replace(/[^ -~]/g, escape)}"`;
}

function number(token) {
  const [, sign, whole, fraction = '', exponent = 0] = token.match(/^(-?)(\d+)(?:\.(\d+))?(?:e(.+))?$/i);
  const point = whole.length + Number(exponent);
  const digits = '0'.repeat(Math.max(0, -point)) + (whole + fraction).padEnd(point, '0');
  const before = digits.slice(0, Math.max(0, point)).replace(/^0+/, '') || '0';
  const after = digits.slice(Math.max(0, point)).replace(/0+$/, '');
  const magnitude = after ? `${before}.${after}` : before;
  return magnitude === '0' ? '0' : sign + magnitude;
}

function until(closer, next) {
  const items = [];
  while (tokens.at(-1) !== closer) items.push(next());
  tokens.pop();
  return items;
}

function value() {
  const token = tokens.pop();
  if (token === '[') return `[${until(']', value).join(',')}]`;
  if (token === '{') {
    const members = until('}', () => [JSON.parse(tokens.pop()), value()]);
    if (new Map(members).size < members.length) refuse(3, 'duplicate key');
    members.sort(([a], [b]) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
    return `{${members.map(([key, text]) => `${string(key)}:${text}`).join(',')}}`;
  }
  if (token[0] === '"') return string(JSON.parse(token));
  return /^[-\d]/.test(token) ? number(token) : token;
}

console.log(value());
