// The files in which a project tells of itself, going by their paths.

const CHANGELOG =
  /(^|\/)((change(log|s)([._-]v?\d[\d.x]*)?|history|news|release(s|[_-]?notes)?)(\.(mdx?|rst|txt|adoc))?$|\.changeset\/)/i;
/** With or without a language, as in README.zh-CN.md. */
const README = /(^|\/)readme([._-][a-z]{2}([_-][a-z]{2,4})?)?(\.(mdx?|rst|txt|adoc))?$/i;

export const isChangelog = (path: string) => CHANGELOG.test(path);
export const isReadme = (path: string) => README.test(path);
