import { get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { plural } from "../format.js";
import { liveList } from "../live.js";
import { emptyState } from "../states.js";
import { subscribe } from "../store.js";
import { attempt, button, errorLine, look, page, relativeTime, stateBadge } from "../widgets.js";

export function mount(outlet, { signal }) {
  const list = liveList({
    signal,
    key: (daemon) => daemon.agent,
    load: () => get("/daemons", { signal }),
    render: (daemon) => daemonRow(daemon, list.refresh),
    empty: () =>
      emptyState("No daemons", "Give an agent’s file a “daemon” table with “cron” or “every”, and it will tick here."),
  });
  subscribe((changed, { resync }) => (resync || changed.some(({ mode }) => mode === "daemon")) && list.refresh(), {
    signal,
  });
  fill(outlet, page("Daemons", "Agents that wake on a schedule.", null, list.element));
}

function daemonRow(daemon, refresh) {
  const errors = errorLine();
  const act = (verb) =>
    attempt(errors, () => post(`/daemons/${encodeURIComponent(daemon.agent)}/${verb}`).then(refresh));
  const tick = daemon.last_tick;
  const facts = [
    daemon.next_tick_at && ["Next tick ", relativeTime(daemon.next_tick_at)],
    tick
      ? [
          h("a", { href: `#/traces/${tick.trace_id}` }, "Last tick"),
          ` ${look(tick.outcome ?? "running").word.toLowerCase()}, `,
          relativeTime(tick.started_at),
        ]
      : "No ticks yet",
    daemon.unread && plural(daemon.unread, "unread message"),
  ];
  const schedule = daemon.cron
    ? [h("code", null, daemon.cron), daemon.timezone ?? "UTC"]
    : daemon.every && `every ${daemon.every}`;
  return h(
    "li",
    { class: "list-row" },
    h("span", { class: "list-state" }, stateBadge(daemon.state)),
    h(
      daemon.session_id ? "a" : "span",
      { class: "list-title truncate", href: daemon.session_id && `#/sessions/${daemon.session_id}` },
      daemon.agent,
    ),
    h("span", { class: "list-facts" }, schedule),
    h(
      "div",
      { class: "list-detail" },
      daemon.problem
        ? h("p", { class: "error-text" }, daemon.problem)
        : h(
            "p",
            { class: "facts" },
            facts.filter(Boolean).map((fact) => h("span", null, fact)),
          ),
      errors,
    ),
    daemon.state !== "broken" &&
      h(
        "div",
        { class: "list-actions actions" },
        button("Tick now", act("trigger")),
        daemon.state === "paused" ? button("Resume", act("resume")) : button("Pause", act("pause")),
      ),
  );
}
