// Arithmetic on spans of time, each `{start, end}`.

/** Sorted, with no overlaps. */
export function union(spans) {
  const merged = [];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else merged.push({ start, end });
  }
  return merged;
}

/** The parts of `spans` outside `holes`, which are sorted and don't overlap. */
export function subtract(spans, holes) {
  const left = [];
  for (let { start, end } of spans) {
    for (let next = lastAtMost(holes, start, (hole) => hole.end) + 1; holes[next]?.start < end; next++) {
      if (holes[next].start > start) left.push({ start, end: holes[next].start });
      start = holes[next].end;
    }
    if (start < end) left.push({ start, end });
  }
  return left;
}

/** The index of the last of `sorted` whose key is at most `value`, or -1. */
export function lastAtMost(sorted, value, key) {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (key(sorted[middle]) <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
