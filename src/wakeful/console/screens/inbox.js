// Approvals and questions. A settled card keeps its place, so that the next one never slides under a click.
import { get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { liveList } from "../live.js";
import { may } from "../me.js";
import { pending, refreshPending } from "../pending.js";
import { reveal } from "../reveal.js";
import { emptyState } from "../states.js";
import { attempt, button, errorLine, page } from "../widgets.js";
import { approvalCard } from "./approval.js";

export function mount(outlet, { id, signal }) {
  const cards = new Map();
  const grants = may("admin") ? grantList(signal) : null;
  const list = liveList({
    signal,
    kind: "cards",
    pause: 0,
    version: (approval) => approval.id,
    empty: () => emptyState("Nothing needs you", "When an agent wants approval or has a question, it appears here."),
    render(approval) {
      const card = approvalCard(approval, () => grants?.refresh());
      cards.set(approval.id, card);
      if (approval.id === id) queueMicrotask(() => card.element.focus());
      return card.element;
    },
    async load(count) {
      if (!pending.items) await new Promise((resolve) => pending.addEventListener("change", resolve, { once: true }));
      if (!pending.items) throw pending.error;
      const waiting = new Set(pending.items.map((approval) => approval.id));
      for (const [cardId, card] of cards) if (!waiting.has(cardId)) card.settledElsewhere();
      const unseen = pending.items.filter((approval) => !cards.has(approval.id));
      const items = [...[...cards.values()].map((card) => card.approval), ...unseen];
      const open = unseen.length ? count + items.length - waiting.size : items.length;
      return {
        items: items.filter((approval, index) => index < open || approval.id === id),
        hasMore: items.length > open,
      };
    },
  });
  pending.addEventListener("change", list.refresh, { signal });
  refreshPending();
  fill(outlet, page("Inbox", "Approvals and questions, oldest first.", null, list.element, grants?.element));
}

function grantList(signal) {
  const errors = errorLine();
  const list = liveList({
    signal,
    key: (rule) => rule,
    load: () => get("/grants", { signal }),
    empty: () => h("p", { class: "muted" }, "None. “Always allow” adds one, for all agents."),
    render(rule) {
      const revoke = attempt(errors, () => post("/grants/revoke", { rule }).then(list.refresh));
      return h(
        "li",
        { class: "grant" },
        h("code", { class: "prose" }, reveal(rule)),
        button("Revoke", revoke, "quiet"),
      );
    },
  });
  const element = h(
    "details",
    { class: "section" },
    h("summary", null, "Rules that are always allowed"),
    list.element,
    errors,
  );
  return { element, refresh: list.refresh };
}
