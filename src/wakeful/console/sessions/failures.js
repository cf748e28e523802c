// Why a session's latest run failed. Only its log tells, so this is fetched for the sessions that are on screen.
import { get } from "../api.js";

const LAST_EVENTS = 10;
const REASON_CHARS = 300;
const reasons = new WeakMap();

/** The reason, or "" until `onKnown` is called. */
export function failureOf(session, onKnown) {
  if (!reasons.has(session)) {
    reasons.set(session, "");
    get(`/sessions/${session.id}/log`, { query: { limit: LAST_EVENTS } }).then(
      ({ items }) => {
        reasons.set(session, items.find(({ type }) => type === "run.finished")?.reason?.slice(0, REASON_CHARS) ?? "");
        onKnown();
      },
      () => reasons.delete(session),
    );
  }
  return reasons.get(session);
}
