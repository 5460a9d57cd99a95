// Whether a rule takes for granted that what it names is there. A false finding costs more than a miss, so doubt counts as no.

import type { MentionContext } from './mention.js';

const any = (...patterns: string[]) => new RegExp(patterns.join('|'), 'iu');
/** The few words of one clause that may stand between a verb and what it is about. */
const NEAR = String.raw`(?:\W+(?!(?:without|before|after|until|unless|but|use|run|see|read|then)\b)\w+){0,5}\W*$`;

const SAID_GONE = any(
  String.raw`\b(?:no longer|formerly|previously|used to (?:be|live)|(?:was|were|been|is|are|now|got) (?:\w+ )?(?:removed|deleted|renamed|moved|replaced|dropped|retired|archived|merged|gone|absent|missing)|deprecated|obsolete|superseded|(?:not|n't) (?:applicable|yet|exist|found|present|committed|checked in|tracked|in (?:this|the) repo))\b`,
  String.raw`\b(?:git-?ignored?|untracked|local[- ]only|none found)\b|\((?:removed|deleted|gone|missing)\b|❌|🚫|~~`,
  '削除|廃止|已删除|已移除|废弃|不存在|삭제|удал[её]н',
);
const GONE_BEFORE = any(
  String.raw`\b(?:do not|don'?t|never|avoid|must not|should not|shouldn'?t)(?! (?:forget|skip|hesitate|edit|modify|change|touch)\b)(?: (?:ever )?(?:use|run|read))?${NEAR}`,
  String.raw`\b(?:not|no|nor|instead of|rather than|old|former|legacy|was|removed?|deleted?|replace[sd]|(?:moved|renamed|migrated|extracted|ported|split) (?:\w+ )?from|renamed?)(?: (?:a|an|the|in|at|under|or|and|separate|top-level|root|§,?|/))*[\s:("]*$`,
);
const MADE = any(
  String.raw`\b(?:creat(?:e|es|ed|ing)|generat(?:e|es|ed|ing)|scaffolds?|produc(?:es|ed|ing)|emit(?:s|ted)?|outputs?|outputted|(?:writ(?:e|es|ten|ing)|sav(?:e|es|ed)|cach(?:e|es|ed)|download(?:s|ed)?|install(?:s|ed)?|cop(?:y|ies|ied)|compile[sd]?|built|logs?|logged|exports?|exported|symlinked|mounted)\b.{0,60}\b(?:to|into|in|as|at|under))${NEAR}`,
  '创建|新建|生成|输出|作成|出力|생성|созда|\\bcri(?:e|ar)\\b|\\bcrear?\\b|erstell|cré(?:er|ez)',
);
const TO_ADD = any(
  String.raw`\b(?:add|create|make|writes?)(?: (?:a|an|new|the|file|folder|directory|script|target|called|named))*[\s:]*$`,
  String.raw`\bnew (?:file|folder|directory)\b`,
);
const MADE_AFTER = any(
  String.raw`^[^§]{0,40}\b(?:(?:is|are|be|gets?) (?:\w+ )?(?:created|generated|written|built|produced)|auto-?generated|at runtime|create it)\b`,
  String.raw`^\W*(?:generated|created|new\)|build output|output)`,
  '^.{0,12}(?:作成|生成|出力|생성)',
);
const UNCERTAIN = any(
  String.raw`\b(?:if|when|where|once)\b.{0,50}\b(?:exists?|present|missing|absent|added|defined|there is|has one)\b|\b(?:if|when|where) available\b`,
  String.raw`\b(?:planned|todo:|tbd|future|upcoming|proposed|coming soon|to be (?:created|added|written|implemented)|will (?:be|live|go|have))\b|\[ \]`,
  '予定|计划中|如果|예정',
);
const EXAMPLE = any(
  String.raw`\be\.?g\b|\bex[.:]|\b(?:for (?:example|instance)|examples?:|such as|like\b|say,|named|naming|kebab-case|snake_case|camelCase|PascalCase)`,
  String.raw`例|比如|예:|예시|например|ejemplo|exemplo|exemple|esempio|örn|z\. ?B\.`,
);
const ELSEWHERE = any(
  String.raw`\b(?:(?<!\b(?:this|the|our|from|at|of) )repo(?:sitory)?(?:'s|\b)(?![ -]root)|upstream|clon(?:e|ed)|sibling|worktrees?|branch(?:es)?|bucket|container)\b`,
);
const OTHER_PROJECT = any(
  String.raw`\b(?:user'?s'?|target|consumer|consuming|downstream|host|generated|scaffolded|other|another|their) (?:projects?|apps?)\b`,
  String.raw`\bon the (?:server|host|device|vps)\b`,
);
const OTHER_REPOSITORY = /\b(?:that|its|their|other|another|separate|sibling|upstream|external) (?:own )?repo/i;
/** Git may well show that it was here, before it moved. */
const NAMED_REPOSITORY = /\bin (?:the )?(?:\w+ )?\w+-[\w-]+ repo(?:sitory)?\b/i;
const UNDER_GONE = any(
  String.raw`\b(?:removed|deleted|deprecated|obsolete|retired|anti-?patterns?|bad|wrong|forbidden|planned|roadmap|future|proposed)\b|❌`,
  String.raw`\b(?:don'?ts?|do not|never|avoid)\b(?! (?:forget|skip))(?![^.]*\b(?:without|before|until|instead)\b)[^.]*$`,
);
const HISTORY_HEADING =
  /^#.*(?:\bchange ?log\b|\brecent (?:changes|updates)\b|\b(?:version|change) history\b|变更记录|更新履歴)/i;
const REPORTS_REMOVAL = /(?:^|[|:—–-])\s*(?:deleted|removed|dropped|retired)\b/i;
/** An entry in a list of finished work. */
const DONE = /^\W*(?:\[x\]|(?:done|completed|fixed|resolved)\s*[(:|])/i;
const UNDER_MADE = /\b(?:git-?ignored|outputs?|generated|artifacts|to create|creates?|runtime)\b/i;
const UNDER_UNCERTAIN = any(
  String.raw`\b(?:examples?|naming|todo|upcoming|next steps|recommended|suggested|template|generates|optional|(?:other|related|external|sibling) (?:repo\w*|projects))\b`,
);

/** The rule itself says that it is gone or elsewhere, is yet to come, or is not to be used. */
function isSaidToBeAbsent({ before, after, under, whole }: MentionContext): boolean {
  const sentence = `${before}§${after}`;
  return (
    SAID_GONE.test(sentence) ||
    GONE_BEFORE.test(before) ||
    REPORTS_REMOVAL.test(before) ||
    DONE.test(whole) ||
    NAMED_REPOSITORY.test(sentence) ||
    /^ (?:was|were|had|used to)\b/.test(after) ||
    UNCERTAIN.test(sentence) ||
    UNDER_GONE.test(under.at(-1) ?? '') ||
    under.some((heading) => HISTORY_HEADING.test(heading))
  );
}

/** For a path, which may also be made on the way. */
export function expectsAbsence(context: MentionContext): boolean {
  const { before, after, under, whole } = context;
  const isMade =
    MADE.test(before) ||
    TO_ADD.test(before) ||
    MADE_AFTER.test(after) ||
    /\boptional/i.test(before + after) ||
    UNDER_MADE.test(under.at(-1) ?? '');
  return isSaidToBeAbsent(context) || isMade || whole.includes('.gitignore');
}

/** For a command. The words around one mostly tell what it does, as in "Generate the types", and excuse nothing. */
export function expectsFailure(context: MentionContext): boolean {
  const { before, whole, under } = context;
  const isElsewhere = [whole, before, under.at(-1) ?? ''].some(
    (text) => OTHER_REPOSITORY.test(text) || OTHER_PROJECT.test(text),
  );
  return isSaidToBeAbsent(context) || TO_ADD.test(before) || EXAMPLE.test(before) || isElsewhere;
}

/** It may be an example, a plan or another project's. That is no excuse for something that git shows was here. */
export function mayNotBeAboutProject({ before, after, under, whole }: MentionContext): boolean {
  return (
    EXAMPLE.test(before) ||
    [ELSEWHERE, OTHER_PROJECT].some((pattern) => pattern.test(`${before}§${after}`)) ||
    OTHER_REPOSITORY.test(whole) ||
    under.slice(-2).some((heading) => UNDER_UNCERTAIN.test(heading))
  );
}

/** The rule tells the agent to read it. */
export function isPointedTo({ before }: MentionContext): boolean {
  return /\b(?:see|read|follow|consult|refer to|(?:documented|described|details|are|is|lives?) in)\W*$/i.test(before);
}

/** It heads an entry of a list, or things are said to be in it. */
export function isNamedAsPlace({ before }: MentionContext): boolean {
  return /^[^\p{L}§]*$|(?:\b(?:in|under|at|to|from|inside)(?: the)?|:)\s*$/iu.test(before);
}

const PLACEHOLDER = any(
  String.raw`(?:^|[/_.:-])(?:foo|bar|baz|qux|xxx+|xyz|abc|x|y|my|your|some|something|specific|name|filename|placeholder|example|sample|(?:kebab|snake|camel|pascal)[_-]?case|yyyy\w*|n{3,}|v[nx])(?:$|[/_.:-])`,
  String.raw`(?:^|/)(?:path|test_(?:provider|module|feature))/|(?:^|/)(?:test_)?(?:file|topic|module|feature|component|script|target|task|command|new[_-]\w+)(?:[._]test|\.spec)?(?:\.\w+)?$|\.\.\.|…`,
);

export function isPlaceholder(name: string): boolean {
  return (
    PLACEHOLDER.test(name) || /(?:^|[/_-])(?:[Mm]y|[Yy]our|Foo|New|Example)[A-Z]|[a-z]Name(?:Here)?\b|X{2}/.test(name)
  );
}
