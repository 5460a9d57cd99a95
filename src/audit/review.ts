import type { Component } from '../harness/components.js';
import type { Finding } from './finding.js';
import type { SentText } from './tokens.js';

/** What the checks for one kind of layout find in a workspace. */
export interface LayoutReview {
  findings: Finding[];
  sent: SentText[];
  /** Nothing if the component is absent. One that is present may have no file, as with stock middleware. */
  filesOf(component: Component): string[] | undefined;
}
