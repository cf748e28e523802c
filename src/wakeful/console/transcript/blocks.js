// Markdown's block structure, as plain objects. Each line is read once for each container around it, and containers
// nest only so deep, so time is linear. Every pattern is anchored, and can match a line in one way only.

const MAX_DEPTH = 10;
const MAX_COLUMNS = 64;

const FENCE = /^( {0,3})(`{3,}(?!`)|~{3,})(.*)$/s;
const HEADING = /^ {0,3}(#{1,6})(?:[ \t]|$)/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( {0,3})(?:[-*+]|(\d{1,9})[.)])(?: {1,4}(?! )|[ \t]|$)/;
const TASK = /^\[([ xX])\] /;
const ALIGNMENT = /^(:?)-+(:?)$/;

const isBlank = (line) => line.trim() === "";
const indentOf = (line) => line.length - line.trimStart().length;
const isRule = (line) => /^(?:-{3,}|\*{3,}|_{3,})$/.test(line.replaceAll(" ", ""));

/** The blocks of some lines. Each has a `type`, and the index of its first line as `start`. */
export function parseBlocks(lines, depth = 0) {
  const readers = depth < MAX_DEPTH ? [fence, heading, rule, quote, list, table, paragraph] : [paragraph];
  const blocks = [];
  for (let at = 0; at < lines.length; ) {
    if (isBlank(lines[at])) {
      at += 1;
      continue;
    }
    for (const read of readers) {
      const block = read(lines, at, depth);
      if (block) {
        blocks.push({ ...block, start: at });
        at = block.end;
        break;
      }
    }
  }
  return blocks;
}

function opensFence(line) {
  const match = FENCE.exec(line);
  return match && !(match[2][0] === "`" && match[3].includes("`")) ? match : null;
}

function fence(lines, at) {
  const match = opensFence(lines[at]);
  if (!match) return null;
  const [, indent, marks, info] = match;
  const code = [];
  let end = at + 1;
  while (end < lines.length) {
    const line = lines[end++];
    const bare = line.trim();
    if (bare.startsWith(marks) && indentOf(line) < 4 && bare.replaceAll(marks[0], "") === "") break;
    code.push(line.slice(Math.min(indent.length, indentOf(line))));
  }
  return { type: "code", language: info.trim().split(" ", 1)[0].slice(0, 30), text: code.join("\n"), end };
}

function heading(lines, at) {
  const match = HEADING.exec(lines[at]);
  if (!match) return null;
  const text = lines[at].slice(match[0].length).trim();
  return { type: "heading", level: match[1].length, text: text.replace(/ #{1,6}$/, ""), end: at + 1 };
}

function rule(lines, at) {
  return isRule(lines[at]) ? { type: "rule", end: at + 1 } : null;
}

function quote(lines, at, depth) {
  let end = at;
  while (end < lines.length && QUOTE.test(lines[end])) end += 1;
  if (end === at) return null;
  const inner = lines.slice(at, end).map((line) => line.replace(QUOTE, ""));
  return { type: "quote", blocks: parseBlocks(inner, depth + 1), end };
}

function list(lines, at, depth) {
  const first = ITEM.exec(lines[at]);
  if (!first) return null;
  const ordered = first[2] !== undefined;
  const items = [];
  let end = at;
  while (end < lines.length) {
    const marker = ITEM.exec(lines[end]);
    if (!marker || (marker[2] !== undefined) !== ordered || isRule(lines[end])) break;
    const inner = itemLines(lines, end, marker);
    end += inner.length;
    const task = TASK.exec(inner[0]);
    if (task) inner[0] = inner[0].slice(task[0].length);
    items.push({ done: task ? task[1] !== " " : null, blocks: parseBlocks(inner, depth + 1) });
  }
  return { type: "list", first: ordered ? Number(first[2]) : null, items, end };
}

function itemLines(lines, at, marker) {
  const inner = [lines[at].slice(marker[0].length)];
  for (let next = at + 1; next < lines.length; next += 1) {
    const line = lines[next].replace(/^\t/, "    ");
    const indent = indentOf(line);
    // Two spaces are enough, as models often indent less than a number's width.
    if (isBlank(line) || indent >= marker[1].length + 2) inner.push(line.slice(Math.min(indent, marker[0].length)));
    else if (isBlank(lines[next - 1]) || interrupts(lines, next) || ITEM.test(line)) break;
    else inner.push(line);
  }
  return inner;
}

function cells(line) {
  const found = line.trim().split(/(?<!\\)\|/);
  if (found[0] === "") found.shift();
  if (found.at(-1) === "") found.pop();
  return found.map((cell) => cell.trim().replaceAll("\\|", "|"));
}

/** The columns' alignments, if a table starts here. */
function alignments(lines, at) {
  if (!lines[at].includes("|") || !lines[at + 1]?.includes("|")) return null;
  const marks = cells(lines[at + 1]).map((cell) => ALIGNMENT.exec(cell));
  if (!marks.length || marks.length > MAX_COLUMNS || marks.includes(null)) return null;
  if (marks.length !== cells(lines[at]).length) return null;
  return marks.map(([, left, right]) => (right ? (left ? "center" : "right") : "left"));
}

function table(lines, at) {
  const columns = alignments(lines, at);
  if (!columns) return null;
  let end = at + 2;
  while (end < lines.length && lines[end].includes("|")) end += 1;
  const rows = lines.slice(at + 2, end).map((line) => cells(line).slice(0, columns.length));
  return { type: "table", columns, head: cells(lines[at]), rows, end };
}

function interrupts(lines, at) {
  const line = lines[at];
  const item = ITEM.exec(line);
  // A wrapped sentence may well start with "2024. ".
  if (item && item[0].length < line.length && (item[2] ?? "").length < 3) return true;
  return HEADING.test(line) || QUOTE.test(line) || isRule(line) || Boolean(opensFence(line) ?? alignments(lines, at));
}

function paragraph(lines, at) {
  let end = at + 1;
  while (end < lines.length && !isBlank(lines[end]) && !interrupts(lines, end)) end += 1;
  return { type: "paragraph", text: lines.slice(at, end).join("\n").trim(), end };
}
