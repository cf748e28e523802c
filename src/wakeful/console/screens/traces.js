import { first } from "../api.js";
import { fill, h } from "../dom.js";
import { liveList } from "../live.js";
import { pending } from "../pending.js";
import { emptyState } from "../states.js";
import { sessions, subscribe } from "../store.js";
import { ownerBadge, page, relativeTime, stateBadge } from "../widgets.js";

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
      const informed = (trace) => {
        const session = sessions.get(trace.session_id);
        const paused = session?.status === "paused" && session.trace_id === trace.id;
        const state = asking.has(trace.id) ? "attention" : paused ? "paused" : trace.state;
        return { ...trace, state, owner: session?.owner };
      };
      return { items: items.map(informed), hasMore };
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
            trace.owner && ownerBadge(trace),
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
