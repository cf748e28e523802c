// The bearer token. It is kept per origin, so every tab signs in and out together.
const KEY = "wakeful.token";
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
