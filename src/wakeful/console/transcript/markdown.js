// Markdown as DOM nodes. No text is ever parsed as HTML, and nothing is loaded: an image becomes a link.
import { h } from "../dom.js";
import { parseBlocks } from "./blocks.js";
import { copyButton } from "./controls.js";
import { inline } from "./inline.js";

/** An element with all of `text`. For a text that may be huge, see `longText`. */
export function markdown(text) {
  const { element, write } = growingMarkdown();
  write(text);
  return element;
}

/** An element, and `write(more)`, which draws again only the blocks that more text can still change. */
export function growingMarkdown() {
  const element = h("div", { class: "md" });
  let unsettled = "";
  let provisional = [];
  function write(more) {
    unsettled += more;
    const lines = unsettled.split(/\r?\n/);
    const blocks = parseBlocks(lines);
    for (const node of provisional) node.remove();
    // The last block may yet turn out to be part of the one before it, as when "2" becomes "2. Next".
    provisional = blocks.map((block) => element.appendChild(draw(block))).slice(-2);
    if (blocks.length > 2) unsettled = lines.slice(blocks.at(-2).start).join("\n");
  }
  return { element, write };
}

const draw = (block) => BLOCKS[block.type](block);

const BLOCKS = {
  paragraph: ({ text }) => inline(h("p"), text),
  // The page has the first two levels.
  heading: ({ level, text }) => inline(h(`h${Math.min(level + 2, 6)}`), text),
  rule: () => h("hr"),
  quote: ({ blocks }) => h("blockquote", null, blocks.map(draw)),
  list: ({ first, items }) => h(first === null ? "ul" : "ol", { start: first }, items.map(item)),
  code: ({ language, text }) =>
    h(
      "div",
      { class: "md-code" },
      h(
        "div",
        { class: "md-code-bar" },
        h("span", null, language),
        copyButton(() => text, "Copy code"),
      ),
      h("pre", null, h("code", null, text)),
    ),
  table({ columns, head, rows }) {
    const row = (tag, cells) =>
      h(
        "tr",
        null,
        cells.map((cell, at) => inline(h(tag, { class: `md-${columns[at]}` }), cell)),
      );
    const body = h(
      "tbody",
      null,
      rows.map((cells) => row("td", cells)),
    );
    return h("div", { class: "md-table" }, h("table", null, h("thead", null, row("th", head)), body));
  },
};

function item({ done, blocks }) {
  if (done === null) return h("li", null, blocks.map(draw));
  const box = h("input", { type: "checkbox", disabled: true, checked: done, "aria-label": done ? "Done" : "Not done" });
  return h("li", { class: "md-task" }, box, blocks.map(draw));
}
