// The picture's text alternative: every run, wait and piece of mail, in order of time.
import { fill, h } from "../dom.js";
import { endOf } from "./model.js";
import { exact } from "./scale.js";
import { describe } from "./words.js";

const PAGE = 200;

export function createList() {
  const body = h("tbody");
  const more = h("button", { class: "button", type: "button", onclick: showMore }, "Show more");
  const columns = ["At", "Event"].map((name) => h("th", { scope: "col" }, name));
  const table = h("table", { "aria-label": "Events of the trace" }, h("thead", null, h("tr", null, columns)), body);
  const element = h("div", { class: "trace-list", hidden: true }, table, more);
  let [model, limit] = [null, PAGE];

  function show(latest) {
    model = latest;
    if (element.hidden) return;
    const focused = body.contains(document.activeElement) && document.activeElement.dataset.key;
    const rows = model.items.slice(0, limit).map((item) => row(item, model));
    fill(body, rows);
    if (focused) body.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
    more.hidden = model.items.length <= limit;
  }

  function showMore() {
    limit += PAGE;
    show(model);
  }
  return { element, show };
}

function row(item, model) {
  const { title, facts, text } = describe(item, endOf(model));
  const id = item.lane.id ?? item.to?.id;
  return h(
    "tr",
    null,
    h("td", { class: "number muted" }, exact(item.start - model.moments[0])),
    h(
      "td",
      null,
      id ? h("a", { href: `#/sessions/${id}`, dataset: { key: item.key } }, title) : h("span", null, title),
      h("span", { class: "muted small" }, facts.join(" · ")),
      text ? h("p", { class: "trace-text" }, text) : null,
    ),
  );
}
