import path from 'node:path';
import { Schema } from '../support/formats/schema.js';
import { decodeText } from '../support/text/encoding.js';
import { type DraftOptions, type DraftReport, draftManifest } from '../workflows/manifest/draft.js';
import { savedContent } from '../workflows/manifest/show.js';
import { type VerifyOptions, type VerifyReport, verifyManifests } from '../workflows/verify-manifest/verify.js';
import { optionsFormat, textSchema } from './call.js';

const workspace = { type: 'string' } as const;
const inWorkspace = new Schema({ type: 'object', required: ['workspace'], properties: { workspace } });
const showFormat = optionsFormat({ workspace, name: textSchema }, ['workspace', 'name']);

/** `ahe manifest new`: writes a manifest for the harness edits that no manifest accounts for yet. */
export async function draftManifestApi(options: DraftOptions): Promise<DraftReport> {
  inWorkspace.parse(options ?? {}, 'draftManifest()');
  return draftManifest(options);
}

/** `ahe verify-manifest`. A refusal leaves every file as it was. */
export async function verifyManifestsApi(options: VerifyOptions): Promise<VerifyReport> {
  inWorkspace.parse(options ?? {}, 'verifyManifests()');
  return verifyManifests(options);
}

/** `ahe manifest show NAME`: the text of a manifest or a saved patch, folded or not. `name` may be its path. */
export async function showManifestApi(options: { workspace: string; name: string }): Promise<string> {
  showFormat.parse(options ?? {}, 'showManifest()');
  return decodeText(await savedContent(path.resolve(options.workspace), options.name));
}
