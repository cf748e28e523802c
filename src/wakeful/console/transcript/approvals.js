// Where a session waits for a person: a call that needs approval, or a question.
import { get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { byWhom, may } from "../me.js";
import { spellOut } from "../reveal.js";
import { approvalCard } from "../screens/approval.js";
import { attempt, button, errorLine } from "../widgets.js";
import { fetchInto, time } from "./controls.js";
import { longText } from "./long-text.js";

const OUTCOMES = {
  allowed: ["Allowed", "ok"],
  answered: ["Answered", "ok"],
  denied: ["Denied", "danger"],
  expired: ["Expired"],
  cancelled: ["Withdrawn"],
  pending: ["Waiting", "warn"],
};

export function approvalRow({ event, state, by }, context) {
  const path = `/approvals/${encodeURIComponent(event.approval_id)}`;
  const load = (node, draw) => fetchInto(node, () => get(path, { signal: context.signal }), draw, context);
  const [word, tone] = OUTCOMES[state] ?? [];
  const badge = word && h("span", { class: ["badge", tone] }, word + byWhom(by));
  if (event.kind === "question") {
    const body = h("div", null, event.preview);
    const header = h(
      "header",
      null,
      h("span", { class: "mail-heading" }, h("strong", null, "Question"), time(event.at)),
      badge,
    );
    const node = h(
      "article",
      { class: "mail asked", dataset: { state } },
      header,
      body,
      state === "pending" && choices(path, context),
    );
    load(body, ({ subject }) => fill(body, longText(subject).element));
    return { node };
  }
  if (state !== "pending") {
    return {
      node: h(
        "div",
        { class: "decided" },
        badge,
        h("span", { class: "call-subject truncate" }, spellOut(event.preview)),
      ),
    };
  }
  // The buttons come only with the whole call, since a preview may hide what matters.
  const node = h("ul", { class: "awaited", "aria-label": "Waiting for you" });
  load(node, (approval) => fill(node, approvalCard(approval, () => {}).element));
  return { node };
}

function choices(path, { beginAnswer }) {
  const errors = errorLine();
  const dismiss = attempt(errors, () => post(path, { decision: "deny" }));
  return [
    h(
      "div",
      { class: "actions" },
      may("chat") && button("Write an answer", beginAnswer),
      may("approve") && button("Let it decide", dismiss),
    ),
    errors,
  ];
}
