import { first } from "../api.js";
import { fill, h } from "../dom.js";
import { liveList } from "../live.js";
import { pending } from "../pending.js";
import { emptyState } from "../states.js";
import { subscribe } from "../store.js";
import { page, relativeTime, stateBadge } from "../widgets.js";

export function mount(outlet, { signal }) {
  fill(
    outlet,
    page("Traces", "Each request from outside, with everything that it set off.", null, traceList(null, signal)),
  );
}

/** Of one session, or with null of all. */
export function traceList(sessionId, signal) {
  const list = liveList({
    signal,
    pause: 1000,
    async load(count) {
      const { items, hasMore } = await first(count, "/traces", { query: { session_id: sessionId }, signal });
      const asking = new Set(pending.items?.map((approval) => approval.trace_id));
      return {
        items: items.map((trace) => (asking.has(trace.id) ? { ...trace, state: "attention" } : trace)),
        hasMore,
      };
    },
    empty: () => emptyState("No traces yet", "Every message that you send, and every tick of a daemon, starts one."),
    render: (trace) =>
      h(
        "li",
        null,
        h(
          "a",
          { class: "list-row", href: `#/traces/${trace.id}` },
          h("span", { class: "list-state" }, stateBadge(trace.state)),
          h("span", { class: "list-title truncate" }, trace.title || trace.id),
          h(
            "span",
            { class: "list-facts" },
            h("span", { class: "truncate" }, trace.agent),
            relativeTime(trace.created_at),
          ),
        ),
      ),
  });
  subscribe(list.refresh, { signal });
  pending.addEventListener("change", list.refresh, { signal });
  return list.element;
}
