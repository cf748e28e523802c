// The card that tells of the mark under the pointer, or of the selected one.
import { fill, h } from "../dom.js";
import { exact } from "./scale.js";
import { clamp } from "./spans.js";
import { describe } from "./words.js";

const GAP = 20;

export function createDetails() {
  const card = h("div", { class: "trace-details", hidden: true });
  const element = h("div", { role: "status" }, card);
  let shown = null;

  /** `x` and `y` are within the chart. A `pinned` card has links. */
  function show(item, { x, y, scale, pinned }) {
    const { title, facts, text } = describe(item, scale.end);
    // Left as it is while the clock runs, so that its links can be used and a screen reader says it once.
    const identity = JSON.stringify([item.key, title, pinned, item.end === Infinity ? facts.slice(1) : facts]);
    if (identity !== shown) {
      const lanes = [item.lane, item.to].filter((lane) => pinned && lane?.id);
      const links = lanes.map(({ id, name }) =>
        h("a", { class: "truncate", href: `#/sessions/${id}` }, `Open ${name}`),
      );
      fill(
        card,
        h("strong", null, title),
        h("p", { class: "muted small" }, [`at ${exact(item.start - scale.start)}`, ...facts].join(" · ")),
        text ? h("p", { class: "trace-text" }, text) : null,
        links.length > 0 && h("nav", null, links),
      );
    }
    shown = identity;
    card.hidden = false;
    card.classList.toggle("pinned", pinned);
    const chart = element.parentElement.getBoundingClientRect();
    const fitsBelow = chart.top + y + GAP + card.offsetHeight < innerHeight;
    card.style.left = `${clamp(x - card.offsetWidth / 2, 8, chart.width - card.offsetWidth - 8)}px`;
    card.style.top = `${fitsBelow ? y + GAP : y - GAP - card.offsetHeight}px`;
  }

  function hide() {
    card.hidden = true;
    shown = null;
  }
  return { element, show, hide };
}
