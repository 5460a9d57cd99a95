export interface MentionContext {
  /** Its sentence, up to it and from it on. Other code spans are blanked. */
  before: string;
  after: string;
  /** The headings and lead-ins that it stands under, outermost first. */
  under: string[];
  /** All of its line. */
  whole: string;
}

export interface Mention extends MentionContext {
  /** A `word` is in plain prose, a `command` is a line of a fenced block, and an `entry` is in a drawn tree. */
  kind: 'span' | 'link' | 'word' | 'command' | 'entry';
  text: string;
  line: number;
  /** For a command or an entry, the line where its fenced block begins. */
  block?: number;
  /** For a command, whether it follows another with no blank line or comment between them. */
  follows?: boolean;
  /** For an entry, the name at the top of its tree, which may be a folder's or the project's own. */
  root?: string;
}
