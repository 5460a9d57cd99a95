// What any script might hold, and so tells nothing of a fix.

const COMMON_WORDS = new Set(
  `abs add all and any append arg args argv array as assert async at await base bash bin bool boolean break buffer by
  call case catch cd char check child class close cmd code command config console const content context continue count
  ctx current cwd data def default dict dir dirname do done dump dumps e each echo elif else empty encoding end ends entries
  entry env eprintln err errors error esac euo every except exception exec exist exists exit export exports f fail failed
  false fi file files filter finally find first fmt fn for from fs func function get has i if import in include includes
  index info input instanceof int is item items j join json key keys last len length let limit line lines list load loads
  log lower main map match max message min module msg n name names new next nil no node none not null number object of ok on
  open option options opts or os out output params parse parts pass path paths pattern pipefail print printf process
  promise push py python python3 raise range raw re read readline require resolve response result results return
  root run self set sh size slice some source spawn split start starts state status stderr stdin stdout str strict string
  stringify strip subprocess sync sys target test tests text then this throw timeout to tool total trim true try type
  typeof undefined upper use usr utf utf8 valid value values var void warn while with write yield`.split(/\s+/),
);

const BOILERPLATE =
  /^(#!|import\b|from \S+ import\b|export (\*|\{.*\}) from\b|use |package |#include\b|set -\w|.*\brequire\([^()]*\)$|(process|sys|os)\.exit\(\d*\)$|if __name__\b|(except|catch|rescue)\b[^{:]*$)/i;

/** Whether every word of a name or a line is one that most programs have. */
export function hasOnlyCommonWords(text: string): boolean {
  const words = text.replace(/([a-z\d])([A-Z])/g, '$1 $2').match(/\p{L}[\p{L}\d]*|\d{2,}/gu) ?? [];
  return words.every((word) => COMMON_WORDS.has(word.toLowerCase()));
}

export function isBoilerplate(line: string): boolean {
  return BOILERPLATE.test(line);
}
