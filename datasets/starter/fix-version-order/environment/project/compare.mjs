export function compare(a, b) {
  const [left, right] = [a, b].map((version) => version.split('.'));
  for (let i = 0; i < 3; i++) {
    if (left[i] !== right[i]) return left[i] < right[i] ? -1 : 1;
  }
  return 0;
}
