// Parts that several screens share.
import { h } from "./dom.js";
import { ago, dateTime, spend, tokens } from "./format.js";
import { icon } from "./icons.js";
import { may, me } from "./me.js";

const STATES = {
  running: ["Running", "running", "accent"],
  waiting: ["Waiting", "waiting"],
  attention: ["Needs you", "attention", "warn"],
  paused: ["Paused", "paused", "warn"],
  queued: ["Queued", "clock"],
  scheduled: ["Scheduled", "clock"],
  idle: ["Idle", "idle"],
  done: ["Done", "done", "ok"],
  failed: ["Failed", "failed", "danger"],
  broken: ["Broken", "failed", "danger"],
  cancelled: ["Cancelled", "cancelled"],
  closed: ["Closed", "closed"],
};
const SYNONYMS = { waiting_for_input: "attention", completed: "done" };

/** The word, shape and colour of the state of a session, task, trace or daemon. */
export function look(state) {
  const [word, shape, tone] = STATES[SYNONYMS[state] ?? state];
  return { word, shape, tone };
}

export function stateBadge(state) {
  const { word, shape, tone } = look(state);
  return h("span", { class: ["badge", tone] }, icon(shape), word);
}

/** Whose something is, unless it is the viewer's own. An admin's own is the project's. */
export function ownerBadge({ owner }) {
  const name = may("admin") ? owner : owner !== me.name && "shared";
  return (
    name &&
    h(
      "span",
      { class: "badge owner", title: `Owner: ${owner ?? "the project"}` },
      h("span", { class: "truncate" }, name),
    )
  );
}

export function spendFigure(spent) {
  const unpriced = spent.unpriced_tokens ? `, ${tokens(spent.unpriced_tokens)} of them with no known price` : "";
  return h("span", { class: "number", title: `${tokens(spent.tokens)} tokens${unpriced}` }, spend(spent));
}

export const relativeTime = (at) => h("time", { class: "number", title: dateTime(at), dataset: { ago: at } }, ago(at));

export function refreshRelativeTimes() {
  for (const time of document.querySelectorAll("time[data-ago]")) time.textContent = ago(Number(time.dataset.ago));
}

export function button(label, onclick, kind) {
  return h("button", { class: ["button", kind], type: "button", onclick }, label);
}

export const errorLine = () => h("p", { class: "error-text", role: "alert" });

/** An event listener that runs `action`, never twice at once, and shows its failure in `errors`. */
export function attempt(errors, action) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    errors.textContent = "";
    try {
      await action(event);
    } catch (error) {
      errors.textContent = error.message;
    } finally {
      busy = false;
    }
  };
}

/** A text area whose form is submitted by Ctrl-Enter or ⌘-Enter. */
export function textArea(props) {
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
  };
  return h("textarea", { class: "field", rows: 2, required: true, onkeydown, ...props });
}

/** Radio buttons in a row. `options` has a label for each value. */
export function segmented(name, options, chosen, onChoose) {
  const option = ([value, label]) =>
    h(
      "label",
      null,
      h("input", { type: "radio", name, value, checked: value === chosen, onchange: () => onChoose(value) }),
      label,
    );
  return h("div", { class: "segmented", role: "radiogroup", "aria-label": name }, Object.entries(options).map(option));
}

export function page(title, subtitle, actions, ...content) {
  const heading = h("div", null, h("h1", null, title), h("p", { class: "muted" }, subtitle));
  return h("div", { class: "page" }, h("header", { class: "page-header" }, heading, actions), content);
}

export function stat(label, value, { href, tone, note } = {}) {
  return h(
    href ? "a" : "div",
    { class: ["stat", tone], href },
    h("span", { class: "stat-label" }, label),
    h("strong", { class: "number" }, value),
    note && h("span", { class: "stat-note" }, note),
  );
}

/** Opens a modal dialog, which is removed when it closes. */
export function dialog(title, ...content) {
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() }, h("h2", null, title), content);
  document.body.append(element);
  element.showModal();
  return element;
}

/** Asks first, and runs `action` on a yes. */
export function confirmFirst({ title, text, yes, no }, action) {
  const errors = errorLine();
  const proceed = attempt(errors, async () => {
    await action();
    element.close();
  });
  const buttons = [button(no, () => element.close()), button(yes, proceed, "danger")];
  const element = dialog(
    title,
    h("p", { class: "muted prose" }, text),
    errors,
    h("div", { class: "actions end" }, buttons),
  );
}
