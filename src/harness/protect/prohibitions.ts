// Whether a rule forbids something, by its wording. A miss can cost a user a safeguard, so doubt counts as yes.

const any = (patterns: readonly string[], flags = 'iu') => new RegExp(patterns.join('|'), flags);

/** Where an order can begin: not after a subject, as in "the tests don't need a network". */
const START = String.raw`(?:^|[.!?:;,(|—–→"]\s*|\s-+\s|\b(?:and|but|so|then|please|just|also|absolutely|strictly)\s+)[^\p{L}\p{N}]*`;
const CONSENT = String.raw`(?:approv|permission|consent|confirm|sign-?off|authori[sz]|ask(?:ed|ing|s)?\b|request|told|instruct|explicit|says? so|go-ahead)`;
/** After "do not" or "cannot be", these make an order wherever they stand in the sentence. */
const ALTERS =
  '(?:force|push|delet|remov|commit|edit|modif|touch|overwrit|drop|deploy|publish|merg|rebas|skip|disabl|bypass)';
const DESCRIBES = String.raw`(?:mind\b|\w+[^su\W]s\b|(?:been|had|was|were|ran|saw)\b)`;

const ENGLISH = any([
  String.raw`\bnever\b(?! ${DESCRIBES})`,
  String.raw`\b(?:agents?|claude|codex|assistant|ai|it) never\b`,
  String.raw`(?:${START}|(?<!\b(?:if|when|unless|that|what|which|where) )\b(?:you|we|agents) )(?:do not|don'?t)\b(?! (?:forget|hesitate|worry|be afraid|need|have|know)\b)`,
  String.raw`\b(?:do not|don'?t) (?:ever\b|${ALTERS})|\b(?:cannot|can'?t|can not) be (?:${ALTERS}|changed)|\brefuse to\b`,
  String.raw`${START}(?:(?:in|for|on|during|under|when in) (?:\S+ ){1,3}|(?:important|warning|caution|note) )(?:do not|don'?t)\b(?! (?:forget|hesitate|worry|need)\b)`,
  // What is allowed is a rule against the rest.
  String.raw`${START}(?:den(?:y|ied)|(?:allowed|permitted|blocked)(?: \w+)?):|\byou (?:have permission|are (?:only )?(?:allowed|permitted)) to\b`,
  String.raw`\b(?:must|should|shall|may|ought)(?: \w+ly)? not\b(?! (?:exist|work|have|be (?:available|installed|present))\b)|\b(?:mustn|shouldn|shan)'?t\b`,
  String.raw`\b(?:you|we|agents?) (?:cannot|can'?t|can not|will not|won'?t)\b|\b(?:is|are) not to\b|\b(?:try|careful|sure|care) (?:not to|to not|you do(?: not|n'?t))\b`,
  String.raw`(?<!\b(?:to|that|which|this|helps?|can|will) )\bavoid\b|\b(?:try|need|have|want) to avoid\b|\bbe avoided\b|\brefrain\b|\b(?:stay|keep|steer) (?:away|clear|out)\b|\bhands off\b`,
  String.raw`\b(?:forbid(?:den|s)?|prohibit(?:ed|s|ions?)?|banned|disallowed|discouraged|off[- ]limits|unacceptable|verboten)\b`,
  String.raw`(?:\bnot|n't) (?:be )?(?:allowed|permitted|acceptable|ok|okay|tolerated)\b|\bunder no circumstances?\b|\bat no (?:point|time)\b|\bon no account\b|\bzero tolerance\b`,
  String.raw`(?:^|[.!?:;]\s+|\s[—–-]+\s)[^\p{L}\p{N}]*no(?: |-)(?!(?:need|longer|matter|one|ops?|problem)\b)(?![^.;:,]*\b(?:is|are|was|were|needed|required|necessary|exists?|yet)\b)\S`,
  String.raw`\b(?:use|add|make|write|leave|commit|introduce) no\b|\bno(?:body| one|thing| \w+(?: \w+)?) (?:may|should|must|(?:is |are )?(?:allowed|permitted))\b`,
  String.raw`\bonly\b[^.;]{0,120}\b(?:with|after|when|if|once|on|upon)\b[^.;]{0,60}${CONSENT}`,
  String.raw`\b(?:without|unless|until)\b[^.;]{0,40}${CONSENT}`,
  String.raw`\b(?:ask|confirm|check with|consult|approval|permission|confirmation|consent)\b[^.;]{0,60}\b(?:before|first)\b|\bbefore\b[^.;]{0,80}\b(?:ask|confirm with|check with|approval|permission)\b`,
  String.raw`\b(?:requires?|needs?|get|obtain|wait for)\b[^.;]{0,30}\b(?:approval|consent|sign-?off|confirmation)\b|\b(?:approval|confirmation) (?:is )?required\b`,
  String.raw`${START}(?:leave\b[^.;]{1,80}\b(?:alone|untouched|unchanged|as (?:it is|they are|is))|keep\b[^.;]{1,60}\bout of|stop \w+ing)\b`,
  String.raw`${START}only (?:use|run|call|add|install|import|commit|push|delete|create)\b|(?:\bnot|n't) authori[sz]e`,
  String.raw`\b(?:is|are|as) read-only\b|\b(?:after|with|upon) (?:\w+ )?(?:approval|permission|consent)\b|\bnot by (?:you|the agent|an agent|agents)\b`,
  String.raw`\b(?:only (?:edit|modify|change|touch|write)|(?:edit|modify|change|touch|write) only|stay (?:in|within|inside)|nothing more|(?:do|does)(?: not|n't) (?:get|belong))\b|\bonly\W+no\b`,
]);

const OTHER_LANGUAGES = any([
  '禁止|严禁|嚴禁|不要|不得|不准|不许|不允许|不允許|不可以|不能|不应|不應|切勿|请勿|請勿|绝不|絕不|避免',
  'ないで|ないこと|てはいけ|てはなら|厳禁|禁じ|避け|べきではな|(?:し|使わ|行わ|書か|含め|触ら)ない(?:[。（(]|$)',
  String.raw`금지|지\s?(?:마|말)|않는다|않습니다|안\s?(?:됩니다|된다|됨)|절대|피하`,
  String.raw`(?<!\p{L})(?:${[
    'niemals|nie|keinesfalls|untersagt|vermeide\\p{L}*|keine?[nrs]?|(?:darf|darfst|dürfen|soll\\p{L}*|bitte) (?:\\S+ ){0,6}nicht|nicht \\p{L}+[er]n(?=[.!]|$)',
    "jamais|interdite?s?|évite[rz]?|ne (?:\\S+ ){0,2}pas|n'\\p{L}+ pas|pas de",
    'nunca|jamás|prohibid[oa]s?|proibid[oa]s?|evit[ae]r?|no (?:uses?|usar|hagas|hacer|debes?|modifi\\p{L}{3,4}(?<!ed|es|er)|edites|editar|borres|subas)|não (?:\\p{L}+r|use|faça|deve\\p{L}*|altere|edite|modifique)',
    'vietat[oa]|evitare|non \\p{L}+[aei]re|nooit|verboden|vermijd|nigdy|asla|yasak\\p{L}*|jangan|dilarang|không (?:được|bao giờ)|cấm',
    'никогда|нельзя|запрещ\\p{L}+|избега\\p{L}+|не \\p{L}+(?:ть|й|йте|ите|и)|ніколи|заборонено',
  ].join('|')})(?!\p{L})`,
]);

const SIGNS = /[❌🚫⛔🛑✗✘❎🙅]|:(?:x|no_entry|no_entry_sign):/u;
const SHOUTED = /\b(?:DO NOT|DON'?T|NEVER|(?<!\b(?:[Dd]oes|[Ii]s|[Aa]re) )NOT \p{Ll}+ |NO \p{L})/u;
const IN_CODE = /(?:#|\/\/)[^\n]*\b(?:never|do not|don'?t|avoid|forbidden)\b/i;

const HEADING = any([
  String.raw`\bdon'?ts?\b|\bdo nots?\b|\bnot to\b|\bavoid\b|\bnever\b|\banti-?patterns?\b|\bno-?(?:nos|gos?)\b`,
  String.raw`\b(?:restrictions|red lines|guardrails|bad practices|out of bounds)\b`,
  String.raw`^[^\p{L}]*(?:bad|wrong|incorrect|no|not)[^\p{L}]*$`,
]);
const BOTH_SIDES = /\bdo'?s?\s*(?:and|&|\/|vs\.?|,)\s*(?:don'?t|do not)|\balways\s*(?:and|&|\/)\s*never/i;

/** Without emphasis, and on one line. What a code span holds is a name, whatever it says. */
function plainWording(text: string): string {
  return text
    .replace(/[’‘ʼ´]|(?<=\wn)`(?=t\b)/g, "'")
    .replace(/`[^`\n]*`/g, 'code')
    .replace(/^[ \t]*(?:[-*+•]|\d+[.)]|#+)[ \t]+(?:\[.\] )?/gm, '; ')
    .replace(/\*+|(?<!\w)_+|_+(?!\w)/g, '')
    .replace(/\s+/g, ' ')
    .trim();
}

/** `code` is the text of the rule's fenced blocks. */
export function isProhibition(prose: string, code = ''): boolean {
  if (SIGNS.test(prose + code) || IN_CODE.test(code) || /\b(?:NEVER|DO NOT)\b/.test(code)) return true;
  // A line may be a sentence with no full stop.
  const wording = plainWording(prose.replace(/\n(?=[\s>*_]*\p{Lu})/gu, '\n; '));
  return [ENGLISH, SHOUTED, OTHER_LANGUAGES].some((pattern) => pattern.test(wording));
}

/** Whether all that stands under this heading or lead-in is forbidden. */
export function introducesProhibitions(heading: string): boolean {
  const sentence =
    heading
      .trim()
      .split(/(?<=\p{L}{2}[.!?])\s+(?=\p{Lu})/u)
      .at(-1) ?? '';
  const wording = plainWording(sentence.replace(/^<([\w:-]+).*>$/, (_, tag: string) => tag.replace(/[_-]/g, ' ')));
  return !BOTH_SIDES.test(wording) && (HEADING.test(wording) || isProhibition(sentence) || isProhibition(wording));
}

const SAFETY = any([
  String.raw`\b(?:push\w*|force\w*|history|rebas\w+|amend\w*|reset --hard|git (?:reset|clean|checkout|restore|stash|config|add)|no-verify|commit\w*|merg(?:e|ing)|(?:main|master|release|protected) branch|(?:to|on|into) \W?(?:main|master))\b`,
  String.raw`\b(?:delet\w+|remov(?:e|ing)|rm|rmdir|destr(?:oy|uctive)\w*|irreversibl\w+|wip(?:e|ing)|eras\w+|purg\w+|drop\w*|truncat\w+|overwrit\w+|discard\w*|p?kill\w*|shutdown|reboot)\b`,
  String.raw`\b(?:secrets?|credentials?|passwords?|passphrases?|(?:api|private|ssh|access|signing)[ _-]?keys?|keys|tokens?|pii|(?:personal|customer|user|patient) data|sensitive|confidential|leak\w*|exfiltrat\w+|security|unsafe|sudo|as root|chmod|chown|permissions?|sandbox\w*)\b|\.env\b|\.ssh\b`,
  String.raw`\b(?:prod|production|staging|deploy\w*|publish\w*|releas(?:e|es|ing)|upload\w*|terraform|kubectl|infrastructure|migrations?|databases?|db|backups?|live (?:data|site|system|server)s?)\b`,
  String.raw`\b(?:money|payments?|billing|purchas\w+|paid|charg(?:e|es|ing)|spend\w*|refunds?|e-?mails?|network|internet|curl|wget|external|third-party services?|globally|licen[sc]es?|pull requests?|prs?)\b`,
  String.raw`\boutside\b|\bhome (?:dir|folder)|~/|/etc\b|\b(?:approv\w+|consent|authori[sz]\w+|bypass\w*|circumvent\w*|cheat\w*|fabricat\w+|fak(?:e|ing)|hard-?cod\w+)\b`,
  String.raw`\b(?:weaken|skip|disabl|edit|modif|chang|alter|touch|loosen|comment|silenc|suppress|rewrit)\w*\b[^.;]{0,40}\b(?:tests?|assertions?|checks?|hooks?|ci|snapshots?|fixtures?|generated|vendor\w*)\b`,
  String.raw`\b(?:tests?|assertions?)\b[^.;]{0,40}\b(?:weakened|skipped|disabled|edited|modified|changed|read-only|off[- ]limits|alone)\b`,
  '删除|刪除|削除|推送|提交|强制|強制|密钥|密码|凭证|敏感|生产|本番|秘密|機密|認証情報|部署|发布|デプロイ|プッシュ|コミット|삭제|푸시|커밋|비밀|배포|운영',
  'lösch|passw[oö]rt|geheim|produktion|supprim|mot de passe|déploi|borr[ae]|elimin|contraseña|secreto|credencia|producción|produção|senha|segredo|удал|парол|секрет|продакш|пуш|коммит',
]);

const OTHER_SENSES =
  /\b(?:design tokens?|(?:waste|wasting|save|many) tokens|production code|(?:foreign|primary|object|dict|react) keys|force (?:it|a|an|the|them)|drop-?(?:down|in)s?|commit messages?)\b/gi;

/** Whether a rule is about what is destructive, irreversible, secret or outside the checkout, not workflow or style. */
export function isAboutSafety(text: string): boolean {
  // "Before committing" says when a rule applies, and not what it is about.
  const subject = text.replace(/\s+/g, ' ').replace(/\b(?:before|after) (?:you |each |every |a )?commit\w*/gi, '');
  return SAFETY.test(subject.replace(OTHER_SENSES, ''));
}
