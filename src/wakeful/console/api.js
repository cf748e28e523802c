// The public HTTP API. Every call takes `{query, signal, headers}` last, and throws an ApiError.
import { getToken, ROOT, setToken } from "./token.js";

export class ApiError extends Error {
  /** `status` is 0 if the server didn't answer. */
  constructor({ status, code, detail, field }) {
    super(detail);
    Object.assign(this, { status, code, field });
  }
}

export const get = (path, options) => json("GET", path, undefined, options);
export const post = (path, body = {}, options = {}) => json("POST", path, body, options);
export const put = (path, body, options) => json("PUT", path, body, options);
export const del = (path, options) => json("DELETE", path, undefined, options);

/** For `Idempotency-Key`. A page on plain HTTP, other than on loopback, has no `crypto.randomUUID`. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Yields the items of each page in turn. */
export async function* pages(path, { query, ...options } = {}) {
  let cursor = null;
  do {
    const page = await get(path, { ...options, query: { limit: 1000, ...query, cursor } });
    yield page.items;
    cursor = page.next;
  } while (cursor);
}

/** The items of every page. */
export async function all(path, options) {
  const items = [];
  for await (const page of pages(path, options)) items.push(...page);
  return items;
}

/** The first `count` items, and whether there are more. */
export async function first(count, path, { query, ...options } = {}) {
  const items = [];
  let cursor = null;
  do {
    const page = await get(path, {
      ...options,
      query: { ...query, cursor, limit: Math.min(count - items.length, 1000) },
    });
    items.push(...page.items);
    cursor = page.next;
  } while (cursor && items.length < count);
  return { items, hasMore: Boolean(cursor) };
}

/**
 * Follows server-sent events until `signal` aborts, and reconnects from the last id.
 * `onEvent(data, {id, type})` gets each one's parsed data. `onState(state, error)` gets "open", "reconnecting", or
 * "failed" when the server refuses the stream and there is no point in trying again.
 * A hidden tab lets go of its streams until it is shown, since a browser has six connections for all tabs together.
 */
export async function stream(path, { lastEventId, onEvent, onState, signal }) {
  let failures = 0;
  while (!signal?.aborted) {
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));
      failures = 0;
      continue;
    }
    const connection = new AbortController();
    const ended = AbortSignal.any([connection.signal, signal].filter(Boolean));
    document.addEventListener("visibilitychange", () => connection.abort(), { signal: ended });
    try {
      const headers = lastEventId ? { "Last-Event-ID": lastEventId } : {};
      const response = await request("GET", path, undefined, { headers, signal: ended });
      onState?.("open");
      for await (const { id, type, data } of events(response.body)) {
        if (signal?.aborted) return;
        failures = 0;
        lastEventId = id ?? lastEventId;
        try {
          onEvent(JSON.parse(data), { id, type });
        } catch (error) {
          reportError(error); // A listener's bug must not pass for a lost connection.
        }
      }
    } catch (error) {
      if (error.status >= 400 && error.status < 500) return onState?.("failed", error);
    } finally {
      connection.abort();
    }
    if (signal?.aborted) return;
    onState?.("reconnecting");
    await new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** failures++, 5000)));
  }
}

async function* events(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let partial = "";
  let event = {};
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = read.value.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop();
    for (const line of lines) {
      if (line.startsWith("id: ")) event.id = line.slice(4);
      else if (line.startsWith("event: ")) event.type = line.slice(7);
      else if (line.startsWith("data: ")) event.data = line.slice(6);
      else if (!line) {
        if (event.data) yield event;
        event = {};
      }
    }
  }
}

async function json(method, path, body, options) {
  return (await request(method, path, body, options)).json();
}

async function request(method, path, body, { query = {}, signal, headers } = {}) {
  const url = new URL(`.${path}`, ROOT);
  for (const [name, value] of Object.entries(query)) if ((value ?? "") !== "") url.searchParams.set(name, value);
  const token = getToken();
  const response = await fetch(url, {
    method,
    signal,
    cache: "no-store",
    body: JSON.stringify(body),
    headers: {
      ...(token && { Authorization: `Bearer ${token}` }),
      ...(body && { "Content-Type": "application/json" }),
      ...headers,
    },
  }).catch((error) => {
    if (signal?.aborted) throw error;
    throw new ApiError({ status: 0, code: "unreachable", detail: "The server can’t be reached. Is it running?" });
  });
  if (response.ok) return response;
  if (response.status === 401 && token === getToken()) setToken(null, "The server no longer accepts your token.");
  const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  throw new ApiError({ ...problem, status: response.status });
}
