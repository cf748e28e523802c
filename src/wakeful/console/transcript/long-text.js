// Text of any length. Only its start is drawn until the reader asks for more.
import { h } from "../dom.js";
import { plural } from "../format.js";
import { copyButton, textButton } from "./controls.js";
import { growingMarkdown } from "./markdown.js";

const LONGEST_PIECE = 200_000;

export function growingPlain() {
  const element = h("pre", { class: "plain" });
  return { element, write: (more) => element.append(more) };
}

/** An element, and `write(more)`, which adds to its text. */
export function longText(text, { limit = 30_000, body = growingMarkdown() } = {}) {
  let shown = 0;
  const left = h("span", { class: "aside" });
  const more = textButton("Show more", () => {
    limit += Math.min(Math.max(limit * 2, 20_000), LONGEST_PIECE);
    write("");
  });
  const footer = h(
    "div",
    { class: "long-footer" },
    more,
    copyButton(() => text, "Copy all"),
    left,
  );

  function write(added) {
    text += added;
    const end = Math.min(limit, text.length);
    if (end > shown) body.write(text.slice(shown, end));
    shown = end;
    footer.hidden = shown === text.length;
    if (!footer.hidden) left.textContent = `${plural(text.length - shown, "character")} left`;
  }
  write("");
  return { element: h("div", null, body.element, footer), write };
}

export const plainText = (text) => longText(text, { body: growingPlain() }).element;
