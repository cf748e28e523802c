// Keeps a screen current without disturbing whoever is using it.
import { fill, h } from "./dom.js";
import { errorState, loadingState } from "./states.js";

const PAGE_ITEMS = 100;

/** Calls `work` at once, then at most once per `pause` ms, and never twice at a time. The last call is never lost. */
export function throttled(work, pause) {
  let running = false;
  let wanted = false;
  async function run() {
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
        await new Promise((resolve) => setTimeout(resolve, pause));
      }
    } finally {
      running = false;
    }
  }
  return () => {
    wanted = true;
    if (!running) run();
  };
}

export function every(ms, work, signal) {
  const timer = setInterval(work, ms);
  signal.addEventListener("abort", () => clearInterval(timer));
}

/** Returns a function that shows items in `parent`. An unchanged item keeps its element, and so its focus and draft. */
export function keyed(parent, render, { key = (item) => item.id, version = JSON.stringify } = {}) {
  let shown = new Map();
  return (items) => {
    const focused = document.activeElement;
    const next = new Map();
    let refocus;
    for (const item of items) {
      const old = shown.get(key(item));
      const stamp = version(item);
      const entry = old?.stamp === stamp ? old : { stamp, element: render(item) };
      if (old?.element.contains(focused)) refocus = () => restoreFocus(focused, entry.element);
      next.set(key(item), entry);
    }
    for (const [id, old] of shown) if (next.get(id) !== old) old.element.remove();
    let place = parent.firstChild;
    for (const { element } of next.values()) {
      if (element === place) place = place.nextSibling;
      else parent.insertBefore(element, place);
    }
    shown = next;
    refocus?.();
  };
}

function restoreFocus(focused, element) {
  // Never onto another button, or a second Enter would do what nobody chose.
  const twin = [...element.querySelectorAll("a, button")].find(
    (control) => control.textContent === focused.textContent,
  );
  if (!focused.isConnected && !twin) element.tabIndex = -1;
  (focused.isConnected ? focused : (twin ?? element)).focus({ preventScroll: true });
}

/**
 * A list with its loading, empty and error states. `load(count)` gives `{items, hasMore}`. A failed refresh leaves the
 * items in place.
 */
export function liveList({ load, render, empty, signal, key, version, kind = "rows", pause = 500 }) {
  const list = h("ul", { class: kind });
  const notice = h("div", null, loadingState());
  const show = keyed(list, render, { key, version });
  let count = PAGE_ITEMS;
  const showMore = () => {
    count += PAGE_ITEMS;
    refresh();
  };
  const more = h("button", { class: "button more", type: "button", hidden: true, onclick: showMore }, "Show more");
  const refresh = throttled(async () => {
    if (signal.aborted) return;
    try {
      const { items, hasMore } = await load(count);
      show(items);
      fill(notice, !items.length && empty());
      more.hidden = !hasMore;
    } catch (error) {
      fill(notice, errorState(error, refresh));
    }
  }, pause);
  refresh();
  return { element: h("div", null, notice, list, more), refresh };
}
