// Which values of `env` and headers are plainly no secret. Any other is taken for one, whatever its name.

import { mayNameCredential, mentionsCredential, namesCredential, snakeCaseOf } from './names.js';

/** Variables that set up a build or a shell, and headers that describe a request. */
const HARMLESS_NAMES = [
  /^(?:PYTHON[A-Z]+|PYTEST_ADDOPTS|DJANGO_SETTINGS_MODULE|FLASK_APP|VIRTUAL_ENV|UV_PYTHON|MPLBACKEND)$/,
  /^(?:CC|CXX|(?:C|CXX|CPP|LD|MAKE|GO|RUST)FLAGS|GO(?:OS|ARCH|PATH|TOOLCHAIN)|RUST_LOG|RUSTUP_TOOLCHAIN)$/,
  /^(?:(?:NODE|RAILS|RACK|APP|MIX)_ENV|NODE_OPTIONS|(?:JAVA|MAVEN|GRADLE)_OPTS|CLASSPATH|AWS_PROFILE)$/,
  /^(?:PATH|PWD|TZ|LANG|LC_[A-Z]+|TERM|SHELL|EDITOR|(?:GIT_)?PAGER|DEBUG|DEBIAN_FRONTEND|NO_PROXY)$/,
  /^(?:accept(?:-encoding|-language)?|content-type|user-agent|cache-control|x-github-api-version)$/i,
];
const QUANTITY_NAME =
  /(?:^|_)(?:timeout|ms|millis|secs?|seconds|s|port|max|min|limit|size|length|tokens|bytes|chars|ttl|interval|delay|window|budget|threshold|count|days|version)(?:_|$)/;
const PATH_NAME = /(?:path|dir|directory|folder|(?<!pro)file|home|root)s?$/;

/** `${NAME}`, `$NAME`, `$(command)`, `{{name}}`, `{env:NAME}` or `{file:path}`. A default is judged apart. */
const REFERENCE =
  /\$\{[\w.]+(?::\w[\w.-]*)?(?::-([^}]*))?\}|\$[A-Z_][A-Z\d_]*\b|\$\([^)]*\)|\$?\{\{[^}]*\}\}|\{(?:env|file):[^}]+\}/g;
const SWITCH = /^(?:[01]?|true|false|yes|no|on|off|none|null|(?:en|dis)abled)$/i;
const COMMON_WORDS = `
  production prod development dev staging test testing local ci sandbox default global main develop preview latest custom auto always never all full
  trace debug verbose info warn warning error fatal critical silent quiet minimal low medium high xhigh max
  stdio http https sse streamable-http grpc otlp console json yaml text plain markdown utf-8 utf8 utc c posix
  strict standard readonly read-only headless chromium chrome firefox webkit localhost bash zsh sh vim nano cat less`
  .trim()
  .split(/\s+/);
const PLAIN_SHAPES = [
  /^\d{1,3}(?:\.\d+){0,3}(?:ms|[smhd]|[kmg]b?)?$/i,
  /^(?:localhost|\d+(?:\.\d+){3}):\d+$/,
  /^(?:(?:application|text|http)\/[a-z.+-]+(?:[,;] ?|$))+(?:charset=utf-8)?$/i,
  /^(?:[a-z]{2}[_-][A-Z]{2}|C)(?:\.UTF-?8)?$/,
  /^(?:Africa|America|Asia|Australia|Europe|Pacific)\/[A-Za-z_]+$/,
  /^[a-z]{2,12}-(?:north|south|east|west|central){1,2}-?\d$/,
  /^(?:--[a-z-]+(?:=\d+)?(?: |$))+$/,
  /^(?:python|node)[\d.]*$/,
];
const MODEL =
  /^(?:[\w.-]+[/.])*(?:claude|gpt|o\d|gemini|opus|sonnet|haiku|fable|opusplan)(?:[-.:@][\w.]{1,10})*(?:\[1m\])?$/;
const PATH_START =
  /^(?:\.{1,2}|~|\$|\/(?:usr|bin|opt|etc|var|tmp|home|Users|app|data|mnt|srv|root|workspaces?))(?:[/\\]|$)/;

/** Such as `base64`, `sha256sum` or `python3.12`. */
const TECHNICAL_WORD =
  /^(?:base|sha|md|oauth|utf|iso|u?int|float|http|ipv|x|es|python|node|pip|sqlite)-?\d[\d._-]*(?:sum|url)?$/i;

/** Of letters and digits, as a password often is and a word is not. */
export function mixesLettersAndDigits(text: string): boolean {
  return text.length >= 6 && /\d/.test(text) && /[A-Za-z]/.test(text) && !TECHNICAL_WORD.test(text);
}

/** As a generated key is, and no word or name. */
export function looksRandom(text: string): boolean {
  if (/[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/i.test(text)) return true;
  const runs = text.match(/[A-Za-z\d]{10,}/g) ?? [];
  return runs.some((run) => (run.match(/\d[A-Za-z]|[A-Za-z]\d/g) ?? []).length >= 2);
}

export function isPlainValue(name: string, value: string): boolean {
  const defaults = [...value.matchAll(REFERENCE)].flatMap(([, fallback]) => fallback ?? []);
  if (!defaults.every((fallback) => isPlainValue(name, fallback))) return false;
  const text = value.replace(REFERENCE, '$').trim();
  if (SWITCH.test(text) || /^(?:(?:Bearer|Basic|Token) )?\$(?:[:,; ]?\$)*$/i.test(text)) return true;
  if (looksRandom(text)) return false;
  if (text.split(/:(?=[$/~.])/).every((part) => PATH_START.test(part) && isPath(part))) return true;
  if (HARMLESS_NAMES.some((harmless) => harmless.test(name)) && !text.includes('@')) return true;
  if (namesCredential(name)) return false;
  const words = snakeCaseOf(name);
  if (mentionsCredential(name)) {
    if (QUANTITY_NAME.test(words) && /^\d{1,8}(?:ms|[smhd])?$/.test(text) && !/version$/.test(words)) return true;
    if (mayNameCredential(name)) return false;
    return isBareUrl(text) || (PATH_NAME.test(words) && isPath(text) && text.includes('/')) || /^\d{1,3}$/.test(text);
  }
  return (
    COMMON_WORDS.includes(text.toLowerCase()) ||
    [...PLAIN_SHAPES, MODEL].some((shape) => shape.test(text)) ||
    isBareUrl(text) ||
    (QUANTITY_NAME.test(words) && /^v?\d[\d._-]*(?:ms|[smhd]|[kmg]b?)?$/i.test(text)) ||
    (PATH_NAME.test(words) && isPath(text) && /^[a-z_]+$|[./\\]/.test(text)) ||
    (/model(?:_name|_id)?$/.test(words) && /^[\w./:@-]+(?:\[1m\])?$/.test(text)) ||
    (/_betas?$/.test(words) && /^[a-z\d, -]+$/.test(text))
  );
}

function isPath(text: string): boolean {
  return /^(?:[A-Z]:)?[\p{L}\d_./\\~$ :-]+$/u.test(text) && !/[^/\\:]\$|\$[^/\\:]/.test(text);
}

/** With no query, and no password but a reference. A webhook's path is its password, so only short words may be there. */
function isBareUrl(text: string): boolean {
  return /^[a-z][a-z\d+]*:\/\/(?:[\w$]+:\$@)?[\w.$-]*(?::[\d$]+)?(?:\/(?:[a-z._$-]{0,20}|v?\d{1,2}))*$/.test(text);
}
