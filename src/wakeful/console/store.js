// The sessions, kept current by /watch.
import { all, get, stream } from "./api.js";

/** Each SessionInfo that is known, by id. */
export const sessions = new Map();

/** `connection`: "connecting", "open", "reconnecting" or "failed". `loaded`: the first listing has arrived. */
export const status = { connection: "connecting", loaded: false, error: null };

const listeners = new Set();

/** Calls `listener(changed, {resync})` with the sessions that changed. After a resync, anything may have. */
export function subscribe(listener, { signal } = {}) {
  const unsubscribe = () => listeners.delete(listener);
  if (!signal?.aborted) listeners.add(listener);
  signal?.addEventListener("abort", unsubscribe);
  return unsubscribe;
}

function publish(changed, resync = false) {
  for (const listener of listeners) listener(changed, { resync });
}

/** A session, fetched if it isn't known. */
export async function loadSession(id, { signal } = {}) {
  if (!sessions.has(id)) {
    const session = await get(`/sessions/${id}`, { signal });
    if (!sessions.has(id)) sessions.set(id, session);
  }
  return sessions.get(id);
}

export function watch(signal) {
  stream("/watch", {
    signal,
    onState(connection) {
      status.connection = connection;
      publish([]);
    },
    async onEvent({ sessions: changed = [], resync }) {
      if (resync) changed = await all("/sessions", { signal });
      for (const session of changed) sessions.set(session.id, session);
      status.loaded = true;
      publish(changed, resync);
    },
  });
}
