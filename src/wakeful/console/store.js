// The sessions, kept current by /watch. It holds whole trees only: the newest, and any that is active or opened.
import { all, first, get, stream } from "./api.js";

const WINDOW = 2000;

/** Each SessionInfo that is known, by id. */
export const sessions = new Map();

/** `connection`: "connecting", "open", "reconnecting" or "failed". `loaded`: the first listing has arrived. */
export const status = { connection: "connecting", loaded: false, hasOlder: false, error: null };

const listeners = new Set();
const fetchingTrees = new Map();
let wanted = WINDOW;
let watching;
/** While a listing is on its way: what /watch has said since it was asked for, which outranks it. */
let heard = null;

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

/** A session, fetched with its tree if it isn't known. */
export async function loadSession(id, { signal } = {}) {
  if (!sessions.has(id)) await loadTree((await get(`/sessions/${id}`, { signal })).root_id);
  return sessions.get(id);
}

function loadTree(rootId) {
  const fetchTree = async () => {
    const tree = await get(`/sessions/${rootId}/tree`, { signal: watching });
    const added = tree.sessions.filter((session) => !sessions.has(session.id));
    for (const session of added) sessions.set(session.id, session);
    publish(added);
  };
  if (!fetchingTrees.has(rootId))
    fetchingTrees.set(
      rootId,
      fetchTree().finally(() => fetchingTrees.delete(rootId)),
    );
  return fetchingTrees.get(rootId);
}

export function loadOlder() {
  wanted += WINDOW;
  return reload();
}

export async function reload() {
  const mine = new Map();
  heard = mine;
  try {
    const [newest, active] = await Promise.all([
      first(wanted, "/sessions", { query: { newest: true }, signal: watching }),
      all("/sessions", { query: { active: true }, signal: watching }),
    ]);
    if (heard !== mine) return;
    // A root is older than its descendants, so a listing that has the root has the whole tree.
    const listed = new Set(newest.items.map((session) => session.id));
    sessions.clear();
    for (const session of newest.items) if (listed.has(session.root_id)) sessions.set(session.id, session);
    Object.assign(status, { loaded: true, hasOlder: newest.hasMore, error: null });
    absorb([...active, ...mine.values()]);
    publish([...sessions.values()], true);
  } catch (error) {
    if (heard === mine && !watching.aborted) fail(error);
  } finally {
    if (heard === mine) heard = null;
  }
}

function absorb(changed) {
  const newRoots = new Set(
    changed.filter((session) => !session.parent_id && !sessions.has(session.id)).map(({ id }) => id),
  );
  const partial = changed.filter(
    ({ root_id }) => !sessions.has(root_id) && (status.hasOlder || !newRoots.has(root_id)),
  );
  for (const session of changed) sessions.set(session.id, session);
  for (const { root_id } of partial) loadTree(root_id).catch(fail);
}

function fail(error) {
  status.error = error;
  publish([]);
}

export function watch(signal) {
  watching = signal;
  sessions.clear();
  Object.assign(status, { connection: "connecting", loaded: false, error: null });
  stream("/watch", {
    signal,
    onState(connection, error = null) {
      Object.assign(status, { connection, error });
      publish([]);
    },
    onEvent({ sessions: changed = [], resync }) {
      if (resync) reload();
      for (const session of changed) heard?.set(session.id, session);
      if (!status.loaded) return;
      absorb(changed);
      publish(changed);
    },
  });
}
