import { fill } from "./dom.js";
import { emptyState, errorState } from "./states.js";

/**
 * Shows in `outlet` the first of `routes`, each `[pattern, mount]`, that matches the address's hash.
 * `mount(outlet, {id, signal})` gets the pattern's group, and a signal that aborts when the screen is left.
 */
export function route(outlet, routes, { signal, onChange }) {
  let screen;
  async function show() {
    screen?.abort();
    screen = new AbortController();
    const left = AbortSignal.any([signal, screen.signal]);
    const path = location.hash.slice(1) || "/";
    const [pattern, mount] = routes.find(([candidate]) => candidate.test(path)) ?? [];
    onChange?.(path);
    if (!mount) return fill(outlet, emptyState("No such page", "Check the address, or pick a page from the menu."));
    try {
      await mount(fill(outlet), { id: path.match(pattern)[1], signal: left });
    } catch (error) {
      if (!left.aborted) fill(outlet, errorState(error, show));
    }
  }
  addEventListener("hashchange", show, { signal });
  show();
}
