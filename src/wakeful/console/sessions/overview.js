// The home screen, which narrows to a sidebar while a session is open.
import { get } from "../api.js";
import { h } from "../dom.js";
import { spend } from "../format.js";
import { openNew } from "../frame/new.js";
import { keyed, throttled } from "../live.js";
import { may } from "../me.js";
import { pending } from "../pending.js";
import { emptyState, errorState, loadingState } from "../states.js";
import { loadOlder, reload, sessions, status, subscribe } from "../store.js";
import { button, segmented, stat } from "../widgets.js";
import { isActive, stateOf } from "./activity.js";
import { flatten, grow } from "./rows.js";
import { sessionTree } from "./tree.js";

/** Finished trees past the newest few start folded. */
const OPEN_TREES = 3;

export function overview(signal) {
  const opened = new Map();
  const openedInFilter = new Map();
  let onlyActive = false;
  let selected;
  let mustScroll = false;
  let today;

  const filtering = () => onlyActive || search.value.trim();
  const refilter = () => {
    openedInFilter.clear();
    tree.element.scrollTop = 0;
    draw();
  };
  const search = h("input", {
    class: "field",
    type: "search",
    placeholder: "Search sessions",
    "aria-label": "Search sessions",
    oninput: refilter,
    onkeydown(event) {
      if (event.key !== "ArrowDown" && event.key !== "Enter") return;
      event.preventDefault();
      tree.element.focus();
    },
  });
  const filter = segmented("Show", { all: "All", active: "Active" }, "all", (value) => {
    onlyActive = value === "active";
    refilter();
  });
  const tree = sessionTree({
    signal,
    onToggle(id, open) {
      (filtering() ? openedInFilter : opened).set(id, open);
      draw();
    },
  });
  const stats = h("div", { class: "stats" });
  const showStats = keyed(stats, (figure) => stat(...figure), { key: ([label]) => label });
  const columns = ["Session", "State", "Doing", "Cost", "Updated"].map((name) => h("span", null, name));
  const head = h("div", { class: "tree-head", "aria-hidden": true }, columns);
  const placeholder = h("div");
  const showPlaceholder = keyed(placeholder, renderPlaceholder, { key: () => "only" });
  const older = button("Load older sessions", loadOlder, "quiet");
  const element = h(
    "section",
    { class: "overview", "aria-label": "Overview" },
    h("h1", { class: "visually-hidden" }, "Sessions"),
    stats,
    h("div", { class: "toolbar" }, search, filter),
    h("div", { class: "tree-box" }, head, tree.element, placeholder, older),
  );

  function matches(session) {
    if (onlyActive && !isActive(session)) return false;
    const text =
      `${session.instance_name ?? ""} ${session.agent} ${session.title ?? ""} ${session.owner ?? ""} ${session.id}`.toLowerCase();
    return search.value
      .toLowerCase()
      .split(/\s+/)
      .every((word) => text.includes(word));
  }

  function draw() {
    if (!element.offsetParent) return;
    const forest = grow(sessions);
    // Once open, a tree stays so: it must not fold under the reader as it finishes.
    for (const [index, { session, active }] of forest.roots.entries()) {
      if ((active || index < OPEN_TREES) && !opened.has(session.id)) opened.set(session.id, true);
    }
    if (mustScroll)
      for (let up = forest.nodes.get(selected)?.parent; up; up = up.parent) opened.set(up.session.id, true);
    const isOpen = ({ session, depth }) =>
      filtering() ? (openedInFilter.get(session.id) ?? true) : (opened.get(session.id) ?? depth > 0);
    const rows = flatten(forest, { isOpen, matches: filtering() && matches });
    head.hidden = tree.element.hidden = !rows.length;
    older.hidden = !status.hasOlder;
    showPlaceholder(
      rows.length ? [] : [{ loaded: status.loaded, error: status.error?.message, any: sessions.size > 0 }],
    );
    if (tree.update(rows, selected, mustScroll)) mustScroll = false;
    if (!selected) showStats(figures(today));
  }

  const redraw = throttled(draw, 100);
  const refreshSpend = throttled(async () => {
    if (selected || !element.offsetParent || !may("read")) return;
    // The banner tells of a lost server.
    today = (await get("/spend", { query: { days: 1 }, signal }).catch(() => null))?.today ?? today;
    redraw();
  }, 2000);
  subscribe(
    () => {
      redraw();
      refreshSpend();
    },
    { signal },
  );

  pending.addEventListener("change", redraw, { signal });

  return {
    element,
    /** With a session's id, as the sidebar beside it. */
    show(id) {
      selected = id;
      mustScroll = Boolean(id);
      draw();
      refreshSpend();
    },
  };
}

function figures(today) {
  const counts = { running: 0, waiting: 0, paused: 0 };
  const approvals = pending.items?.length ?? 0;
  for (const session of sessions.values()) counts[stateOf(session)]++;
  const figure = (count) => (status.loaded ? count.toLocaleString("en") : "–");
  const note = counts.paused ? `+${figure(counts.paused)} paused` : null;
  return [
    ["Needs you", figure(approvals), { href: "#/inbox", tone: (approvals || note) && "warn", note }],
    ["Running", figure(counts.running)],
    ["Waiting", figure(counts.waiting)],
    [may("admin") ? "Cost today" : "Your cost today", today ? spend(today) : "–", { href: "#/spend" }],
  ];
}

function renderPlaceholder({ loaded, error, any }) {
  if (!loaded) return error ? errorState(status.error, reload) : loadingState();
  if (any) return emptyState("No sessions match", "Search looks at names, owners, first messages and ids.");
  const start = may("chat") && button("Start a chat", () => openNew("chat"), "primary");
  return emptyState(
    "No sessions yet",
    "Give an agent something to do. It and its helpers will appear here as they work.",
    start,
  );
}
