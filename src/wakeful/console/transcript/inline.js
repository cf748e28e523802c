// Markdown within a paragraph, as DOM nodes, in one pass. Only the latest few opening marks are remembered, which
// bounds both the search for a partner and the depth of the result.

const MAX_OPEN = 16;
const SCHEMES = new Set(["http:", "https:", "mailto:"]);
const EMPHASIS = { "*": ["em"], "**": ["strong"], "***": ["em", "strong"], "~~": ["del"] };

const MARK =
  /\\[!-/:-@[-`{-~]|`+|\*+|_+|~+|!?\[|\]|<(?:https?:\/\/|mailto:)[^\s<>]{1,2000}>|\bhttps?:\/\/[^\s<>[\]`*"]{1,2000}/g;
const TARGET =
  /\( {0,4}(?:<([^<>\n]{0,2000})>|((?:[^\s()]|\([^\s()]{0,200}\)){0,2000}))(?: {1,4}"[^"\n]{0,500}")? {0,4}\)/y;
const WORD = /[\p{L}\p{N}]/u;

/** Appends the rendering of `text` to `parent`, and returns `parent`. */
export function inline(parent, text) {
  return fill(parent, new Reader(text).read());
}

class Reader {
  at = 0;
  /** Strings and elements. An opening mark is a string among them until its partner is found. */
  parts = [];
  open = [];
  backticks = null;

  constructor(text) {
    this.text = text;
  }

  read() {
    for (;;) {
      MARK.lastIndex = this.at;
      const match = MARK.exec(this.text);
      this.parts.push(this.text.slice(this.at, match?.index));
      if (!match) return this.parts;
      this.at = MARK.lastIndex;
      this.take(match[0]);
    }
  }

  take(mark) {
    if (mark[0] === "\\") this.parts.push(mark[1]);
    else if (mark[0] === "`") this.code(mark);
    else if (mark.endsWith("[")) this.begin(mark);
    else if (mark === "]") this.link();
    else if (mark[0] === "<") this.parts.push(anchor(mark.slice(1, -1), [mark.slice(1, -1)]) ?? mark);
    else if (mark[0] === "h") this.address(mark);
    else this.emphasis(mark);
  }

  begin(mark) {
    if (this.open.length === MAX_OPEN) this.open.shift();
    this.open.push({ mark, index: this.parts.length });
    this.parts.push(mark);
  }

  /** Removes an opening mark and all that follows it, and returns what followed. */
  end(position) {
    const [{ index }] = this.open.splice(position);
    return this.parts.splice(index).slice(1);
  }

  code(mark) {
    this.backticks ??= runsByLength(this.text);
    const starts = this.backticks.get(mark.length) ?? [];
    while (starts.length && starts.at(-1) < this.at) starts.pop();
    if (!starts.length) {
      this.parts.push(mark);
      return;
    }
    const code = this.text.slice(this.at, starts.at(-1));
    const padded = code.length > 2 && code.startsWith(" ") && code.endsWith(" ");
    this.parts.push(wrap("code", [padded ? code.slice(1, -1) : code]));
    this.at = starts.at(-1) + mark.length;
  }

  emphasis(run) {
    const before = this.text[this.at - run.length - 1] ?? " ";
    const after = this.text[this.at] ?? " ";
    const underscores = run[0] === "_";
    const known = tagsOf(run) !== undefined;
    let rest = run;
    if (known && /\S/.test(before) && !(underscores && WORD.test(after))) rest = this.close(run);
    if (rest && known && /\S/.test(after) && !(underscores && WORD.test(before))) this.begin(rest);
    else this.parts.push(rest);
  }

  /** Pairs as much of a run as it can with opening marks, and returns the rest. */
  close(run) {
    // Three marks pair with one or with two, as in "**a *b***".
    const fits = ({ mark }) => mark === run || (mark[0] === run[0] && Math.max(mark.length, run.length) === 3);
    const position = run ? this.open.findLastIndex(fits) : -1;
    if (position < 0) return run;
    const { mark } = this.open[position];
    const used = Math.min(mark.length, run.length);
    const [element] = tagsOf(run.slice(0, used)).reduce((inner, tag) => [wrap(tag, inner)], this.end(position));
    if (mark.length > used) this.begin(mark.slice(used));
    this.parts.push(element);
    return this.close(run.slice(used));
  }

  link() {
    const position = this.open.findLastIndex(({ mark }) => mark.endsWith("["));
    TARGET.lastIndex = this.at;
    const target = position < 0 ? null : TARGET.exec(this.text);
    const element = target && anchor(target[1] ?? target[2], []);
    if (!element) {
      if (position >= 0) this.open.splice(position, 1);
      this.parts.push("]");
      return;
    }
    if (this.open[position].mark === "![") element.className = "md-image";
    fill(element, this.end(position));
    for (const inner of element.querySelectorAll("a")) inner.replaceWith(inner.textContent);
    if (!element.textContent.trim()) element.textContent = element.href;
    this.parts.push(element);
    this.at += target[0].length;
  }

  address(mark) {
    let length = mark.length;
    const trailing = mark.includes("(") ? ".,;:!?'_~" : ".,;:!?'_~)";
    while (trailing.includes(mark[length - 1])) length -= 1;
    const url = mark.slice(0, length);
    this.parts.push(anchor(url, [url]) ?? url);
    this.at -= mark.length - length;
  }
}

const tagsOf = (run) => EMPHASIS[run.replaceAll("_", "*")];

/** Where the runs of backticks start, last first, by their length. */
function runsByLength(text) {
  const runs = new Map();
  for (const { 0: run, index } of [...text.matchAll(/`+/g)].reverse()) {
    if (!runs.has(run.length)) runs.set(run.length, []);
    runs.get(run.length).push(index);
  }
  return runs;
}

function anchor(target, parts) {
  const url = URL.canParse(target) ? new URL(target) : null;
  if (!SCHEMES.has(url?.protocol)) return null;
  return Object.assign(wrap("a", parts), {
    href: url.href,
    title: url.href,
    target: "_blank",
    rel: "noopener noreferrer",
  });
}

const wrap = (tag, parts) => fill(document.createElement(tag), parts);

function fill(parent, parts) {
  let text = "";
  for (const part of parts) {
    if (typeof part === "string") {
      text += part;
    } else {
      parent.append(...(text ? [text, part] : [part]));
      text = "";
    }
  }
  if (text) parent.append(text);
  return parent;
}
