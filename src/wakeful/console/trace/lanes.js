// The names and the spend beside the picture. Only the rows in view exist.
import { fill, h } from "../dom.js";
import { spend, tokens } from "../format.js";

const DEEPEST_INDENT = 4;

export function createLanes() {
  const element = h("div", { class: "trace-lanes" });
  const rows = new Map();

  function show(lanes, { trace }) {
    const wanted = new Set(lanes.map((lane) => lane.id));
    for (const [id, row] of rows) {
      if (wanted.has(id)) continue;
      row.element.remove();
      rows.delete(id);
    }
    // Rows stay in place and in order, so that a link keeps the focus and Tab goes down the lanes.
    let next = element.firstChild;
    for (const lane of lanes) {
      if (!rows.has(lane.id)) rows.set(lane.id, createRow(lane));
      const row = rows.get(lane.id);
      if (row.lane !== lane) update(row, lane, trace);
      if (row.element === next) next = next.nextSibling;
      else element.insertBefore(row.element, next);
    }
  }
  return { element, show };
}

function createRow({ id, name }) {
  const link = id && h("a", { class: "truncate", href: `#/sessions/${id}`, title: name }, name);
  const label = h("div", { class: "trace-name" }, link ?? h("span", { class: "muted" }, name));
  const used = h("div", { class: "trace-spend number" });
  return { element: h("div", { class: "trace-lane" }, label, used), used };
}

function update(row, lane, trace) {
  row.lane = lane;
  row.element.style.setProperty("--index", lane.index);
  row.element.style.setProperty("--depth", Math.min(lane.depth, DEEPEST_INDENT));
  row.element.dataset.state = lane.runs.at(-1)?.state ?? "";
  row.element.classList.toggle("child", lane.depth > 0);
  if (!lane.runs.length) return;
  const share = trace.unpriced_tokens ? lane.spend.tokens / trace.tokens : lane.spend.cost_usd / trace.cost_usd;
  fill(
    row.used,
    h("span", { class: "muted" }, tokens(lane.spend.tokens)),
    h("span", null, lane.spend.unpriced_tokens && !lane.spend.cost_usd ? "–" : spend(lane.spend)),
    h("i", { class: "trace-meter", style: { "--share": share || 0 } }),
  );
}
