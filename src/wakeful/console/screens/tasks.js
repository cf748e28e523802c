import { all, get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { duration } from "../format.js";
import { openNew } from "../frame/new.js";
import { every, liveList } from "../live.js";
import { may, me, sessionHref } from "../me.js";
import { UNWATCHED_POLL_MS } from "../pending.js";
import { spellOut } from "../reveal.js";
import { emptyState } from "../states.js";
import { subscribe } from "../store.js";
import { button, confirmFirst, ownerBadge, page, relativeTime, spendFigure, stateBadge } from "../widgets.js";

/** With more changes than this, one listing is cheaper than a request for each. */
const MOST_FETCHED_SINGLY = 10;

export function mount(outlet, { signal }) {
  const stale = new Set();
  let tasks = null;
  let whole = false;

  async function load(count) {
    const ids = [...stale];
    const known = whole || ids.length > MOST_FETCHED_SINGLY ? null : tasks;
    stale.clear();
    whole = false;
    tasks = null; // So that a failure is followed by a whole listing.
    const fetched = await (known
      ? Promise.all(ids.map((id) => get(`/tasks/${id}`, { signal })))
      : all("/tasks", { signal }));
    tasks = new Map([...(known ?? []), ...fetched.map((task) => [task.id, task])]);
    const items = [...tasks.values()].sort((a, b) => !b.finished_at - !a.finished_at || b.created_at - a.created_at);
    return { items: items.slice(0, count), hasMore: items.length > count };
  }

  const empty = () => emptyState("No tasks yet", "Hand an agent a job, and come back for the result.");
  const list = liveList({ signal, load, empty, render: (task) => taskRow(task, reload) });
  function reload() {
    whole = true;
    list.refresh();
  }
  if (me.shared.includes("tasks")) every(UNWATCHED_POLL_MS, () => document.hidden || reload(), signal);
  subscribe(
    (changed, { resync }) => {
      for (const session of changed) if (session.mode === "task") stale.add(session.id);
      if (resync) reload();
      else if (stale.size) list.refresh();
    },
    { signal },
  );
  fill(
    outlet,
    page(
      "Tasks",
      "Jobs in the background, open ones first.",
      may("chat") && button("New task", () => openNew("task")),
      list.element,
    ),
  );
}

function taskRow(task, reload) {
  const question = {
    title: "Cancel this task?",
    text: "It ends for good, and its helpers stop.",
    yes: "Stop the task",
    no: "Keep going",
  };
  const cancel = () => confirmFirst(question, () => post(`/tasks/${task.id}/cancel`).then(reload));
  const href = sessionHref(task.id, task);
  const inInbox = task.approval_id && (href || me.shared.includes("approvals"));
  const detail = task.question ? spellOut(task.question) : task.result;
  return h(
    "li",
    { class: "list-row" },
    h("span", { class: "list-state" }, stateBadge(task.paused ? "paused" : task.state)),
    h(href ? "a" : "span", { class: "list-title truncate", href }, task.input.slice(0, 300)),
    h(
      "span",
      { class: "list-facts" },
      ownerBadge(task),
      h("span", { class: "truncate" }, task.name ?? task.agent),
      task.finished_at && h("span", { class: "number" }, `took ${duration(task.finished_at - task.created_at)}`),
      spendFigure(task.spend),
      relativeTime(task.created_at),
    ),
    detail && h("p", { class: "list-detail clamp" }, detail.slice(0, 1000)),
    !task.finished_at &&
      h(
        "div",
        { class: "list-actions actions" },
        inInbox && h("a", { class: "button", href: `#/inbox/${task.approval_id}` }, "Review"),
        may("chat") && button("Cancel", cancel, "quiet"),
      ),
  );
}
