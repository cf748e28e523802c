// The approvals and questions that wait for a person.
import { all } from "./api.js";
import { every, throttled } from "./live.js";
import { may, me } from "./me.js";
import { subscribe } from "./store.js";

const HIDDEN_POLL_MS = 15_000;
/** For what /watch doesn't tell a token of: the project's sessions or, without `read`, any. */
export const UNWATCHED_POLL_MS = 3000;

/** `items` is null until they are loaded. It fires "change". */
export const pending = Object.assign(new EventTarget(), { items: null, error: null });

export const refreshPending = throttled(async () => {
  try {
    Object.assign(pending, { items: await all("/approvals"), error: null });
  } catch (error) {
    pending.error = error;
  }
  pending.dispatchEvent(new Event("change"));
}, 200);

export function watchPending(signal) {
  Object.assign(pending, { items: null, error: null });
  if (!may("read", "approve")) return;
  subscribe(
    (changed, { resync }) => {
      const asking = new Set(pending.items?.map((approval) => approval.session_id));
      if (resync || changed.some((session) => session.approvals || asking.has(session.id))) refreshPending();
    },
    { signal },
  );
  // A hidden tab has no stream, and its title is what calls a person back.
  every(HIDDEN_POLL_MS, () => document.hidden && refreshPending(), signal);
  if (!may("read") || me.shared.includes("approvals"))
    every(UNWATCHED_POLL_MS, () => document.hidden || refreshPending(), signal);
  refreshPending();
}
