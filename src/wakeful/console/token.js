// The bearer token. Every tab of one server signs in and out together.

/** Where the server is, which may be under a path. */
export const ROOT = new URL("..", import.meta.url);

const KEY = `wakeful.token ${ROOT.pathname}`;
const listeners = new Set();

export const getToken = () => localStorage.getItem(KEY);

/** Null signs out, and `reason` says why. */
export function setToken(token, reason) {
  if (token === getToken()) return;
  if (token) localStorage.setItem(KEY, token);
  else localStorage.removeItem(KEY);
  for (const listener of listeners) listener(reason);
}

export function onTokenChange(listener) {
  listeners.add(listener);
  addEventListener("storage", (event) => (event.key === KEY || event.key === null) && listener());
}
