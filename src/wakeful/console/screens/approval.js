// One card of the inbox. What is being approved is shown whole, with nothing hidden in it.
import { get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { sessionName } from "../format.js";
import { icon } from "../icons.js";
import { byWhom, may, sessionHref } from "../me.js";
import { hasHidden, reveal } from "../reveal.js";
import { sessions } from "../store.js";
import { attempt, button, errorLine, ownerBadge, relativeTime, textArea } from "../widgets.js";

const OUTCOMES = {
  allowed: ["Allowed", "done", "ok"],
  answered: ["Answered", "done", "ok"],
  denied: ["Denied", "cancelled"],
  expired: ["Expired", "clock"],
  cancelled: ["Withdrawn", "cancelled"],
};

export function approvalCard(approval, onDecided) {
  const isQuestion = approval.kind === "question";
  const errors = errorLine();
  const path = `/approvals/${approval.id}`;
  let settled = false;

  function settle({ state, reason, decided_by }) {
    if (settled || state === "pending") return;
    settled = true;
    const [word, shape, tone] = OUTCOMES[state];
    if (controls.contains(document.activeElement)) element.focus({ preventScroll: true });
    controls.style.minHeight = `${controls.offsetHeight}px`;
    element.classList.add("settled");
    const badge = h("span", { class: ["badge", tone] }, icon(shape), word + byWhom(decided_by));
    fill(controls, h("p", { class: "actions", role: "status" }, badge, h("span", { class: "prose muted" }, reason)));
    onDecided();
  }

  const send = (suffix, body) => attempt(errors, async () => settle(await post(path + suffix, body())));
  const controls = h("div", null, isQuestion ? answerForm(send) : decisionForm(approval, send));
  const href = sessionHref(approval.session_id, approval);
  const root = approval.root_id !== approval.session_id && sessions.get(approval.root_id);
  const element = h(
    "li",
    { class: "card stack approval", tabindex: -1 },
    h(
      "header",
      null,
      h(
        "h2",
        { class: "prose" },
        h(href ? "a" : "strong", { href }, approval.agent),
        isQuestion ? " asks" : [" wants to use ", h("code", null, reveal(approval.tool))],
      ),
      h(
        "span",
        { class: "list-facts" },
        ownerBadge(approval),
        root && h("span", { class: "truncate" }, `for ${sessionName(root)}`),
        relativeTime(approval.created_at),
      ),
    ),
    isQuestion ? h("p", { class: "prose question" }, approval.subject) : call(approval),
    controls,
    errors,
  );
  // If this fails, the card stays open, and the server refuses a second decision.
  const settledElsewhere = () => settled || get(path).then(settle, () => {});
  return { approval, element, settledElsewhere };
}

function call({ subject, arguments: written, why, expires_at }) {
  const others = argumentsOf(written).filter(([, value]) => value !== subject);
  const suspect = [subject, ...others.flat()].some(hasHidden);
  return [
    h("pre", { class: "code-block" }, reveal(subject)),
    others.map(([name, value]) =>
      h(
        "div",
        null,
        h("p", { class: "muted small prose" }, reveal(name)),
        h("pre", { class: "code-block" }, reveal(value)),
      ),
    ),
    suspect &&
      h(
        "p",
        { class: "notice danger" },
        "This has hidden characters, shown here by their codes. It may not do what it seems to.",
      ),
    h(
      "p",
      { class: "muted small prose" },
      "Held: ",
      why
        .replace(/\.$/, "")
        .split(/`([^`]+)`/)
        .map((part, at) => (at % 2 ? h("code", null, reveal(part)) : reveal(part))),
      expires_at && [" · expires ", relativeTime(expires_at)],
    ),
  ];
}

function argumentsOf(written) {
  try {
    return Object.entries(JSON.parse(written)).map(([name, value]) => [
      name,
      typeof value === "string" ? value : JSON.stringify(value),
    ]);
  } catch {
    return [["arguments", written]];
  }
}

const notYours = (verb) =>
  h("p", { class: "muted small" }, `Your token can’t ${verb} this. It waits for somebody who can.`);

function decisionForm({ rules, owner }, send) {
  if (!may("approve")) return notYours("decide");
  // A grant holds only for the project's own sessions.
  const grantable = may("admin") && !owner && rules.length > 0;
  const reason = h("input", {
    class: "field",
    placeholder: "Reason, if you deny it",
    "aria-label": "Reason for denying",
  });
  const deny = send("", () => ({ decision: "deny", reason: reason.value.trim() || null }));
  return h(
    "div",
    { class: "stack" },
    h(
      "div",
      { class: "actions decision" },
      button(
        "Allow once",
        send("", () => ({ decision: "allow" })),
        "primary",
      ),
      grantable &&
        button(
          "Always allow",
          send("", () => ({ decision: "always" })),
        ),
      h("form", { class: "actions", onsubmit: deny }, reason, h("button", { class: "button danger" }, "Deny")),
    ),
    grantable &&
      h(
        "p",
        { class: "muted small prose" },
        "Always allow grants the project’s agents ",
        rules.map((rule) => [h("code", null, reveal(rule)), " "]),
      ),
  );
}

function answerForm(send) {
  const dismiss =
    may("approve") &&
    button(
      "Let it decide",
      send("", () => ({ decision: "deny" })),
    );
  if (!may("chat")) return h("div", { class: "actions" }, dismiss, notYours("answer"));
  const answer = textArea({ placeholder: "Your answer", "aria-label": "Your answer" });
  return h(
    "form",
    { class: "stack", onsubmit: send("/answer", () => ({ message: answer.value })) },
    answer,
    h("div", { class: "actions" }, h("button", { class: "button primary" }, "Answer"), dismiss),
  );
}
