// What stands in for content that is missing, late or broken.
import { h } from "./dom.js";

export function emptyState(title, text, ...actions) {
  return h("div", { class: "empty" }, h("h2", null, title), text && h("p", null, text), actions);
}

export function loadingState() {
  return h("div", { class: "empty loading", role: "status" }, "Loading…");
}

export function errorState(error, retry) {
  const missing = error.status === 404;
  return h(
    "div",
    { class: ["empty", !missing && "error"], role: "alert" },
    h("h2", null, missing ? "Not found" : "Couldn’t load this"),
    h("p", null, error.message),
    retry && !missing && h("button", { class: "button", type: "button", onclick: retry }, "Try again"),
  );
}
