// What the name of a variable, header, key or flag says about its value.

const CREDENTIAL_ENDINGS = [
  /(?:secret|pass(?:word|wd|phrase)|credentials?|authorization|cookie)$/,
  /(?:api|access|private|secret|license|signing|encryption)_?key$/,
  /(?:^_?|(?:auth|access|bearer|api|refresh|private|secret|bot|github|gitlab|slack|npm|vault)_?|(?:^|_)(?:gh|hf)_)token$/,
  /(?:db|database|sql|pg|postgres|redis|mongo|mq|smtp|mail|ftp|ssh|ldap|proxy|user|admin|root|login|auth)_?(?:pass|pw)$/,
  /(?:^|_)pwd$/,
];
const AMBIGUOUS_ENDING = /(?:token|(?:^|_)(?:pass|pw|pat|pin|auth)|_key)$/;
const CREDENTIAL_WORD = /secret|pass(?:word|wd|phrase)|credential|apikey|(?:^|_)(?:token|key|pass|pwd?|pin)(?:_|$)/;

/** `apiKey`, `X-Api-Key` and `API_KEY` all end in `api_key`. */
export function snakeCaseOf(name: string): string {
  return name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/\W+/g, '_')
    .toLowerCase();
}

/** Such as `DB_PASSWORD` or `apiKey`. */
export function namesCredential(name: string): boolean {
  const words = snakeCaseOf(name);
  return CREDENTIAL_ENDINGS.some((ending) => ending.test(words));
}

/** Also such as `STRIPE_KEY`, which nothing tells from `sort_key` or `stop_token`. */
export function mayNameCredential(name: string): boolean {
  return namesCredential(name) || AMBIGUOUS_ENDING.test(snakeCaseOf(name));
}

/** Also such as `MYSQL_PASSWORD_ROOT`, which ends as a folder's name would. */
export function mentionsCredential(name: string): boolean {
  return mayNameCredential(name) || CREDENTIAL_WORD.test(snakeCaseOf(name));
}
