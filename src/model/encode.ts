import { memoized } from './memo.js';

const encodeItem = memoized((item: object) => Buffer.from(`,${JSON.stringify(item)}`));

/**
 * A request as JSON. The history goes last, so each request starts with the one before it,
 * and an item that was sent before is not serialised again.
 */
export function encodeBody(body: object, historyField: string): Buffer {
  const { [historyField]: history, ...settings } = body as Record<string, object[]>;
  const opening = JSON.stringify({ ...settings, [historyField]: [] }).slice(0, -']}'.length);
  const items = (history ?? []).map((item, position) => encodeItem(item).subarray(position === 0 ? ','.length : 0));
  return Buffer.concat([Buffer.from(opening), ...items, Buffer.from(']}')]);
}
