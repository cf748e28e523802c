// A line diff: the longest common subsequence of what lies between the common start and the common end.

/** Past this many pairs of lines, the middle is shown as removed and then added. */
const MAX_PAIRS = 1_000_000;
const CONTEXT = 3;

const linesOf = (text) => (text === "" ? [] : text.replace(/\n$/, "").split("\n"));
const marked = (kind, lines) => lines.map((text) => ({ kind, text }));

/** Every line of both texts, as `{kind, text}`, where `kind` is "same", "removed" or "added". */
export function diffLines(before, after) {
  const [old, now] = [linesOf(before), linesOf(after)];
  const shorter = Math.min(old.length, now.length);
  let head = 0;
  while (head < shorter && old[head] === now[head]) head += 1;
  let tail = 0;
  while (head + tail < shorter && old.at(-1 - tail) === now.at(-1 - tail)) tail += 1;
  return [
    ...marked("same", old.slice(0, head)),
    ...align(old.slice(head, old.length - tail), now.slice(head, now.length - tail)),
    ...marked("same", old.slice(old.length - tail)),
  ];
}

function align(old, now) {
  if (old.length * now.length > MAX_PAIRS) return [...marked("removed", old), ...marked("added", now)];
  const width = now.length + 1;
  const common = new Uint16Array((old.length + 1) * width);
  for (let i = old.length - 1; i >= 0; i -= 1) {
    for (let j = now.length - 1; j >= 0; j -= 1) {
      const at = i * width + j;
      common[at] = old[i] === now[j] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }
  const lines = [];
  for (let i = 0, j = 0; i < old.length || j < now.length; ) {
    const at = i * width + j;
    if (old[i] === now[j]) {
      lines.push({ kind: "same", text: old[i++] });
      j += 1;
    } else if (j === now.length || (i < old.length && common[at + width] >= common[at + 1])) {
      lines.push({ kind: "removed", text: old[i++] });
    } else {
      lines.push({ kind: "added", text: now[j++] });
    }
  }
  return lines;
}

/** The changes and the lines near them. Each stretch that is left out becomes `{kind: "gap", count}`. */
export function withContext(lines) {
  const shown = [];
  lines.forEach((line, at) => {
    const near = lines.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some(({ kind }) => kind !== "same");
    if (near) shown.push(line);
    else if (shown.at(-1)?.kind === "gap") shown.at(-1).count += 1;
    else shown.push({ kind: "gap", count: 1 });
  });
  return shown;
}
