// Finds the secrets in one file: by their keys in settings, and by their shapes in any text.

import { TOKEN_SHAPES } from '../../support/secrets.js';
import { mayNameCredential, namesCredential, snakeCaseOf } from './names.js';
import { isPlainValue, looksRandom, mixesLettersAndDigits } from './plain-values.js';
import type { Scalar } from './scalar.js';

export const PLACEHOLDER = /ahe-placeholder-\w+-[\da-f]{6}/g;

export interface SecretSpan {
  name: string;
  value: string;
  start: number;
  end: number;
  isCredential: boolean;
  /** It is all of a setting's value, with its quotes. */
  isWhole?: boolean;
}

/** Codex's `env_http_headers` holds the names of variables, and its `set` their values. */
const VARIABLE_TABLE = /(?:^|\.)(?:env|environment|(?!env_)[\w-]*headers|query_params|shell_environment_policy\.set)$/i;
const SOURCE_FILE = /\.(?:[cm]?[jt]sx?|py|rb|go|rs|java|php|lua)$/;
/** What a template has in a secret's place. */
const TEMPLATE = /^(?:<.*>|\{.*\}|\[.*\]|%s|%\w+%|\$\{.*|\$\(.*|\$[A-Z_][A-Z\d_]*)$/;
/** What a manual has in a secret's place. */
const SAMPLE_PLACEHOLDER =
  /^(?:[x*._-]+|(?:your|YOUR)[\w.-]*|(?:my)?_?(?:pass(?:word)?|pwd|secret|token|key|string|PASS(?:WORD)?|SECRET|TOKEN))$/;
const isPlaceholderText = (value: string) => TEMPLATE.test(value) || SAMPLE_PLACEHOLDER.test(value);
/** What a skill's sample code has in a secret's place. */
const SAMPLE = /^(?:test|wrong|new|hash|dummy|fake|example)[a-z_-]*(?:123)?$|^pass(?:word)?123$|x{6}|\.\.\.|\*\*\*/;

/** A user's name may be an e-mail address. */
const URL_USER =
  /(?<=[a-z\d]:\/\/)(?:(?:[^\s/:@"'`\\]*|[\w.+-]+@[\w.-]+(?=:[^\s/]+@)):(?!\d+[/?])(?<password>[^\s"`\\]{1,200})|(?<!ssh:\/\/)[\w.~%-]{1,200})(?=@[\w$[{][^\s@/"'`]*(?:[\s/"'`]|$))/g;
/** As in Go's `app:password@tcp(db:3306)/name`. */
const DSN_USER = /(?<![\w.-])[\w.-]{1,80}:(?!\/\/)(?<password>[^\s"'`\\]{1,200})(?=@(?:tcp6?|unix)\()/g;
const MYSQL = /(?:^|\/)(?:mysql|mariadb)[\w-]*$/;
const ASSIGNMENT = /\s*(?:export +|env +)?([A-Z_][A-Z\d_]*)=(?:"([^"]*)"|'([^']*)'|(\$\(.*?\)|[^\s;&]*))[\s;&]*/gy;
const ECHOED = /^(?:echo|printf)(?: +(?:-n|["']?%s\S*))* +["']?([^"'$|]+)["']?$/;
/** Each has the groups `name` and `value`. In JSON a quote may have a backslash before it. */
const NAMED = {
  scheme: /\b(?:Bearer|(?<=Authorization\W{1,8})(?:Basic|Token)) +(?<value>[\w.~+/=-]{6,})/dgi,
  quoted: /(?<![\w-])(?<name>[\w-]{2,80})(?:\\?["'`])?[ \t]{0,8}[:=][ \t]{0,8}(\\?["'`])(?<value>[^\s"'`\\]{4,})\2/dg,
  bare: /(?<![\w-])(?<name>[\w-]{2,80})(?:=|:[ \t]{1,8}|:-)(?=(?<value>[^\s"'`\\;&|,()<>{}[\]]{4,2000})(?![^\s"'`\\;&|,)}]))/dg,
  flag: /(?<![\w-])--(?<name>[\w-]{2,80}) +(?:\\?["'])?(?<value>[^\s"'`\\;&|,()-][^\s"'`\\;&|,()]{3,})/dg,
  login: /\bcurl\b.{0,200}? (?:-u|--user) +(?:\\?["'])?[^\s:"']+:(?<value>[^\s"'`\\]+)/dg,
  client:
    /\b(?:(?:mysql|mariadb)[\w-]*(?: [^\n|;&]{0,200}?)? -p|sshpass +-p *|redis-cli(?: [^\n|;&]{0,200}?)? -a +)(?:\\?["'])?(?!\d+:\d)(?<value>[^\s"'`\\;&|)]+?)(?=:\*\)|[\s"'`\\;&|)]|$)/dg,
  header:
    /(?<![\w-])(?:-H|--header)(?<=\b(?:curl|wget|mcp)\b(?:.|\\\r?\n){0,1000})[ =,"'\\]{0,8}(?<name>\w[\w-]*): *(?!(?:Bearer|Basic|Token) *\\?["'])(?:(?:Bearer|Basic|Token) +)?(?<value>(?<=["'][\w-]+: *(?:\w+ +)?)[^\s"'`\\][^\r\n"'`\\]*|[^\s"'`\\]+)/dgi,
};

/** In the order of the text. Where two overlap, the wider counts. */
export function findSecrets(
  file: string,
  text: string,
  scalars: readonly Scalar[],
  repeats: readonly SecretSpan[] = [],
) {
  const taken = [...text.matchAll(PLACEHOLDER)].map(({ 0: match, index }) => [index, index + match.length] as const);
  const found = [...findInSettings(text, scalars), ...repeats, ...findByShape(text, scalars), ...findByName(file, text)]
    .filter(({ start, end }) => !taken.some(([from, to]) => start < to && from < end))
    .sort((a, b) => a.start - b.start || b.end - a.end);
  const spans: (SecretSpan & { parts: SecretSpan[] })[] = [];
  for (const span of found) {
    const last = spans.at(-1);
    if (!last || span.start >= last.end) spans.push({ ...span, parts: [] });
    else if (span.end <= last.end) last.parts.push(span);
    else if (!last.isWhole) Object.assign(last, { end: span.end, parts: [...last.parts, span] });
  }
  return spans;
}

function findInSettings(text: string, scalars: readonly Scalar[]): SecretSpan[] {
  return scalars.flatMap((scalar, index) => {
    const { path, value, start, end } = scalar;
    // A tool's schema may describe an argument named `env` or `password`.
    if (path.some((key, at) => key === 'properties' && !/servers$/i.test(String(path[at - 1])))) return [];
    const found = typeof path.at(-1) === 'string' ? underKey(scalar) : inList(scalar, scalars, index);
    return found.flatMap(({ name, secret, after }): SecretSpan[] => {
      if (isPlainValue(name, secret ?? value)) return [];
      const span = { name, value: secret ?? value, isCredential: isCredential(name, secret ?? value) };
      const written = text.slice(start, end);
      const from = after ? written.indexOf(after) + after.length : 0;
      const at = secret === undefined ? -1 : after ? written.indexOf(secret, from) : written.lastIndexOf(secret);
      return at < 0
        ? [{ ...span, start, end, isWhole: true }]
        : [{ ...span, start: start + at, end: start + at + span.value.length, isWhole: false }];
    });
  });
}

/** All of a setting's value, or else its part `secret`, which follows `after`. */
interface PossibleSecret {
  name: string;
  secret?: string;
  after?: string;
}

function underKey({ path, value }: Scalar): PossibleSecret[] {
  const [name, parent] = [String(path.at(-1)), path.slice(0, -1).join('.')];
  if (VARIABLE_TABLE.test(parent)) return [{ name }];
  if (isSecretUnder(name, value) && !/env_\w*headers$/.test(parent))
    return isPlaceholderText(value) || /^\S+( \S+){2}/.test(value) ? [] : [{ name }];
  const [, secret] = (/Helper$/.test(name) && ECHOED.exec(value)) || [];
  if (secret) return [{ name, secret }];
  return /url$/i.test(name) ? inUrl(value) : [];
}

function inList({ path, value }: Scalar, scalars: readonly Scalar[], index: number): PossibleSecret[] {
  const parent = path.slice(0, -1).join('.');
  const isVariable = VARIABLE_TABLE.test(parent);
  if (!isVariable && !/(?:^|\.)(?:args|command|notify)$/.test(parent)) return [];
  const before = path.at(-1) === 0 ? '' : (scalars[index - 1]?.value ?? '');
  const isHeader = /headers$/i.test(parent) || /^(?:-H|--headers?)$/.test(before);
  const entry = isHeader ? /^([\w-]+): *(.+)/s : /^(?:--env=)?([A-Z_][A-Z\d_]*|--[\w-]+)=(.+)/s;
  const [, name, secret] = entry.exec(value) ?? [];
  const isOneValue =
    isVariable || isHeader || /^(?:-e|--env)$/.test(before) || /^--/.test(value) || mayNameCredential(name ?? '');
  if (/\s/.test(value) && (/^-[a-z]*c$/.test(before) || (name && !isOneValue))) return inCommandLine(value);
  if (name && secret && (!name.startsWith('--') || isSecretFlag(name, secret))) return [{ name, secret }];
  if (isSecretFlag(before, value) && !value.startsWith('-')) return [{ name: before }];
  const isOfSameCommand = (other: Scalar) => path.slice(0, -2).every((key, at) => other.path[at] === key);
  if (/^-p(?!\d+:\d)./.test(value) && scalars.some((other) => MYSQL.test(other.value) && isOfSameCommand(other)))
    return [{ name: 'PASSWORD', secret: value.slice(2) }];
  return /^[\w+=-]+$/.test(value) && isKey(value) ? [{ name: 'ARGUMENT' }] : inUrl(value);
}

/** The variables that come before the program. */
function inCommandLine(line: string): PossibleSecret[] {
  return [...line.matchAll(ASSIGNMENT)].map(([, name = '', ...forms]) => {
    return { name, secret: forms.join(''), after: `${name}=` };
  });
}

function inUrl(url: string): PossibleSecret[] {
  const parts = /^https?:/.test(url) ? url.split(/[/?&=#]/).slice(3) : [];
  return parts.filter(isKey).map((secret) => ({ name: 'URL_TOKEN', secret }));
}

const isKey = (text: string) => text.length >= 16 && looksRandom(text);
const isSecretUnder = (name: string, value: string) =>
  namesCredential(name) || (mayNameCredential(name) && looksRandom(value));
const isSecretFlag = (word: string, value: string) =>
  /^--(?:key|pass|pat|pin|pw)$/.test(word) || (/^--(?!no-)[\w-]+$/.test(word) && isSecretUnder(word, value));
const isCredential = (name: string, value: string) =>
  namesCredential(name) || /password/i.test(name) || (mayNameCredential(name) && !/^[a-z_ -]{0,19}$/i.test(value));

function findByShape(text: string, scalars: readonly Scalar[]): SecretSpan[] {
  const spanOf = (name: string, { 0: match, index }: RegExpExecArray, value = match): SecretSpan => {
    return { name, value, start: index, end: index + match.length, isCredential: true };
  };
  const isSetting = (offset: number) =>
    scalars.some(
      ({ path, start, end }) =>
        start <= offset && offset < end && !/description|prompt|instructions|examples/i.test(String(path.at(-1))),
    );
  // Prose shows the form of a login, where a setting has one that works.
  const logins = [...text.matchAll(URL_USER), ...text.matchAll(DSN_USER)].filter(({ 0: match, groups, index }) => {
    const secret = groups?.password ?? match;
    if (TEMPLATE.test(secret)) return false;
    return isSetting(index) || (!SAMPLE_PLACEHOLDER.test(secret) && (groups?.password || match.length >= 16));
  });
  return [
    ...TOKEN_SHAPES.flatMap(([name, shape]) => [...text.matchAll(shape)].map((match) => spanOf(name, match))),
    ...logins.map((match) => spanOf('URL_PASSWORD', match, match.groups?.password)),
  ];
}

function findByName(file: string, text: string): SecretSpan[] {
  return Object.entries(NAMED).flatMap(([form, pattern]) =>
    [...text.matchAll(pattern)].flatMap(({ groups = {}, indices, index }) => {
      const { name = form === 'scheme' ? 'Authorization' : 'PASSWORD', value = '' } = groups;
      const [start = 0, end = 0] = indices?.groups?.value ?? [];
      const isQuery = /[?&]/.test(text[index - 1] ?? '');
      if (!isSecretInText({ file, form, name, value, isQuery, followsEquals: text[start - 1] === '=' })) return [];
      if (isPlaceholderText(value) || SAMPLE.test(value) || /^\$|\$\{/.test(value) || isPlainValue(name, value))
        return [];
      // One in prose may still be a sample, which a task could have too.
      const isReal = !file.endsWith('.md') && (form !== 'header' || isCredential(name, value));
      return [{ name, value, start, end, isCredential: isReal || looksRandom(value) }];
    }),
  );
}

interface NamedValue {
  file: string;
  form: string;
  name: string;
  value: string;
  isQuery: boolean;
  followsEquals: boolean;
}

/** Code and prose say `token = next` and `password: required`, so the looser the form, the more a value must show. */
function isSecretInText({ file, form, name, value, isQuery, followsEquals }: NamedValue): boolean {
  if (form === 'login' || form === 'client') return true;
  if (form === 'header') return !value.includes('$') && (!file.endsWith('.md') || mixesLettersAndDigits(value));
  if (isQuery && (namesCredential(name) || /^(?:key|sig|signature|auth|pass)$/.test(name))) return true;
  const isFolder = /pwd$/i.test(name) && value.startsWith('/');
  const namesVariable = /^[A-Z]+(?:_[A-Z]+)+$/.test(value) && mayNameCredential(value);
  if (!isSecretUnder(name, value) || isFolder || namesVariable) return false;
  if (SOURCE_FILE.test(file) && form === 'bare') return isKey(value) && !value.includes('.');
  if (mixesLettersAndDigits(value)) return true;
  const words = snakeCaseOf(name);
  if (/(?:pass(?:word|wd|phrase)?|pwd?)$/.test(words)) return form === 'quoted' || followsEquals;
  const isKeyName = /key$|._(?:token|secret)$/.test(words);
  return isKeyName && (form === 'quoted' || (followsEquals && name === name.toUpperCase()));
}
