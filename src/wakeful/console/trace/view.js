// The screen of one trace.
import { all, get } from "../api.js";
import { fill, h } from "../dom.js";
import { duration, plural } from "../format.js";
import { errorState, loadingState } from "../states.js";
import { subscribe } from "../store.js";
import { Chart } from "./chart.js";
import { listen, ZOOM_STEP } from "./input.js";
import { createList } from "./list.js";
import { buildModel } from "./model.js";
import { answer, heading, legend, totals } from "./summary.js";

const PAUSE_MS = 100;

/** Shows a trace in `element`, and keeps it current until `signal` aborts. */
export function mountTrace(element, { traceId, signal }) {
  const screen = createScreen(signal);
  let [members, stale, loading] = [null, false, false];

  async function refresh() {
    stale = true;
    if (loading) return;
    loading = true;
    while (stale && !signal.aborted) {
      stale = false;
      const began = performance.now();
      const loaded = await load(traceId, signal).catch(fail);
      if (loaded && !signal.aborted) {
        members = new Set(loaded.trace.sessions.map((session) => session.id));
        if (!screen.element.isConnected) fill(element, screen.element);
        screen.show(buildModel(loaded.trace, loaded.approvals));
      }
      // A large trace is loaded less often, so that watching it takes little from its agents.
      await new Promise((resolve) => setTimeout(resolve, Math.max(PAUSE_MS, 3 * (performance.now() - began))));
    }
    loading = false;
  }

  /** Through a lost connection the picture stays, and the resync that follows brings it up to date. */
  function fail(error) {
    if (!signal.aborted && (!members || error.status)) fill(element, errorState(error, refresh));
  }

  const concerns = (session) => !members || session.trace_id === traceId || members.has(session.id);
  subscribe((changed, { resync }) => (resync || changed.some(concerns)) && refresh(), { signal });
  fill(element, loadingState());
  refresh();
}

async function load(traceId, signal) {
  const trace = await get(`/traces/${traceId}`, { signal });
  const roots = [...new Set(trace.sessions.map((session) => session.root_id))];
  const inboxes = roots.map((session_id) => all("/approvals", { query: { state: "all", session_id }, signal }));
  return { trace, approvals: (await Promise.all(inboxes)).flat().filter((each) => each.trace_id === trace.id) };
}

function createScreen(signal) {
  const button = (text, onclick, props) => h("button", { class: "button", type: "button", onclick, ...props }, text);
  const header = h("header", { class: "trace-heading" });
  const figures = h("dl", { class: "trace-totals" });
  const key = h("ul", { class: "trace-legend", "aria-label": "Legend" });
  const reply = h("section", { class: "trace-answer" });
  const list = createList();
  const chart = new Chart({ signal, onDraw });
  listen(chart);

  const foldText = h("span");
  const trueScale = h("input", { type: "checkbox", onchange: () => chart.setTrueScale(trueScale.checked) });
  const foldNote = h("p", { class: "trace-folds", hidden: true }, foldText, h("label", null, trueScale, "True scale"));
  const zoomOut = button("−", () => chart.zoom(1 / ZOOM_STEP), { "aria-label": "Zoom out" });
  const zoomIn = button("+", () => chart.zoom(ZOOM_STEP), { "aria-label": "Zoom in", title: "Or Ctrl and the wheel" });
  const fit = button("Fit", () => chart.fit());
  const zoom = h("div", { class: "trace-group trace-zoom" }, zoomOut, zoomIn, fit);
  const picture = h("div", { class: "trace-picture" }, chart.element, foldNote);
  const tabs = ["Picture", "List"].map((name, index) =>
    button(name, () => pick(index), { "aria-pressed": `${!index}` }),
  );
  const toolbar = h("div", { class: "trace-toolbar" }, zoom, h("div", { class: "trace-group" }, tabs));
  const card = h("section", { class: "trace-card" }, key, toolbar, picture, list.element);

  function pick(chosen) {
    for (const [index, tab] of tabs.entries()) tab.setAttribute("aria-pressed", index === chosen);
    for (const part of [picture, key, zoom]) part.hidden = chosen !== 0;
    list.element.hidden = chosen === 0;
    list.show(chart.model);
  }

  function onDraw({ folds, zoomed }) {
    for (const control of [zoomOut, fit]) control.setAttribute("aria-disabled", !zoomed);
    const seconds = folds.reduce((sum, fold) => sum + fold.end - fold.start, 0);
    const gaps = `${plural(folds.length, "quiet gap")}, ${duration(seconds)} in all`;
    foldText.textContent = trueScale.checked ? `To scale, with ${gaps}.` : `Not to scale. Compressed: ${gaps}.`;
    foldNote.hidden = !folds.length;
    if (chart.model.live) figures.querySelector("dd").textContent = duration(chart.scale.end - chart.scale.start);
  }

  function show(model) {
    fill(header, heading(model));
    fill(figures, totals(model));
    fill(key, legend(model));
    if (model.answer?.key !== chart.model?.answer?.key) fill(reply, answer(model));
    chart.show(model);
    list.show(model);
  }
  return { element: h("article", { class: "trace" }, header, figures, card, reply), show };
}
