// What stands in for content that is missing, late or broken.
import { h } from "./dom.js";

export function emptyState(title, text, ...actions) {
  return h("div", { class: "empty" }, h("h2", null, title), text && h("p", null, text), actions);
}

export function loadingState() {
  return h("div", { class: "empty loading", role: "status" }, "Loading…");
}

export function errorState(error, retry) {
  const refusal = { 403: "Not allowed", 404: "Not found" }[error.status];
  return h(
    "div",
    { class: ["empty", !refusal && "error"], role: "alert" },
    h("h2", null, refusal ?? "Couldn’t load this"),
    h("p", null, error.message),
    retry && !refusal && h("button", { class: "button", type: "button", onclick: retry }, "Try again"),
  );
}
