/** Messages and tools never change, so what is worked out from one holds for as long as it lives. */
export function memoized<Key extends object, Value extends NonNullable<unknown>>(compute: (key: Key) => Value) {
  const known = new WeakMap<Key, Value>();
  return (key: Key): Value => {
    let value = known.get(key);
    if (value === undefined) {
      value = compute(key);
      known.set(key, value);
    }
    return value;
  };
}
