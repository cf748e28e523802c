import { h } from "./dom.js";

// Controls, direction marks, and whatever draws as nothing or as a space that isn't one.
const HIDDEN = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

const codePoint = (character) => `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;

export const hasHidden = (text) => text.search(HIDDEN) >= 0;

/** Text with each hidden character spelled out. */
export const spellOut = (text) => text.replace(HIDDEN, (character) => `‹${codePoint(character)}›`);

/** Children for `h`: the text, with each run of hidden characters spelled out and marked. */
export function reveal(text) {
  return text
    .split(new RegExp(`((?:${HIDDEN.source})+)`, "u"))
    .map((part, index) =>
      index % 2 ? h("mark", { class: "hidden-character" }, [...part].map(codePoint).join(" ")) : part,
    );
}
