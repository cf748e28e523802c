// Who is signed in, and what to offer them. It is the server that enforces their rights.
import { get } from "./api.js";

/** `GET /me`. It is loaded before any screen is drawn. */
export const me = { name: null, scopes: [], shared: [] };

export async function loadMe(signal) {
  Object.assign(me, await get("/me", { signal }));
}

/** Whether the token has any of these scopes. */
export const may = (...scopes) => ["admin", ...scopes].some((scope) => me.scopes.includes(scope));

/** The address of the session behind a task, approval or memory entry, or null: a share doesn't open transcripts. */
export const sessionHref = (id, { owner }) =>
  may("admin") || (may("read") && owner === me.name) ? `#/sessions/${id}` : null;

export const nameOrYou = (name) => (!name || name === me.name ? "You" : name);

/** What follows a deed, if it is known who did it. */
export const byWhom = (name) => (name ? ` by ${name === me.name ? "you" : name}` : "");
