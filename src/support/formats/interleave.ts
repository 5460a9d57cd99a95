/** `leading` in its own order, with each further item of `following` put before the one that it precedes there. */
export function interleave<T>(leading: readonly T[], following: readonly T[]): T[] {
  const known = new Set(leading);
  const order = [...leading];
  for (const [index, item] of following.entries()) {
    if (known.has(item)) continue;
    const successor = following.slice(index).find((later) => known.has(later));
    order.splice(successor === undefined ? order.length : order.indexOf(successor), 0, item);
  }
  return order;
}
