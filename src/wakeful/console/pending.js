// The approvals and questions that wait for a person.
import { all } from "./api.js";
import { throttled } from "./live.js";
import { subscribe } from "./store.js";

const HIDDEN_POLL_MS = 15_000;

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
  subscribe(
    (changed, { resync }) => {
      const asking = new Set(pending.items?.map((approval) => approval.session_id));
      if (resync || changed.some((session) => session.approvals || asking.has(session.id))) refreshPending();
    },
    { signal },
  );
  // A hidden tab has no stream, and its title is what calls a person back.
  const poll = setInterval(() => document.hidden && refreshPending(), HIDDEN_POLL_MS);
  signal.addEventListener("abort", () => clearInterval(poll));
  refreshPending();
}
