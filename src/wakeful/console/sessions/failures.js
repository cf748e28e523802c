// Why a session's latest run failed. Only its log tells, so this is fetched for the sessions that are on screen.
import { get } from "../api.js";

const LAST_EVENTS = 10;
const REASON_CHARS = 300;
const failures = new WeakMap();

/** The reason, or "" until `onKnown` is called. */
export function failureOf(session, onKnown) {
  if (!failures.has(session)) load(session);
  const { reason, waiting } = failures.get(session);
  waiting?.add(onKnown);
  return reason;
}

async function load(session) {
  const waiting = new Set();
  failures.set(session, { reason: "", waiting });
  // If this fails, the row says only "Failed" until a resync brings the session anew.
  const log = await get(`/sessions/${session.id}/log`, { query: { limit: LAST_EVENTS } }).catch(() => null);
  const reason = log?.items.find(({ type }) => type === "run.finished")?.reason ?? "";
  failures.set(session, { reason: reason.slice(0, REASON_CHARS).replace(/\s+/g, " ") });
  for (const onKnown of waiting) onKnown();
}
