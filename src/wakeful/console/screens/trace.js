import { fill, h } from "../dom.js";
import { mountTrace } from "../trace/view.js";

export function mount(outlet, { id, signal }) {
  const pane = h("div", { class: "pane" });
  fill(outlet, pane);
  return mountTrace(pane, { traceId: id, signal });
}
