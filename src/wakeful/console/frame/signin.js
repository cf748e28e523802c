import { get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { setToken } from "../token.js";
import { attempt, errorLine } from "../widgets.js";

const WRONG_TOKEN = "This server doesn’t know that token.";

/** Signs in with the code in the address, if it has one, and takes the code out. Returns what went wrong. */
export async function redeemLink() {
  const code = new URLSearchParams(location.hash.slice(1)).get("signin");
  if (code === null) return;
  location.replace("#/");
  try {
    setToken((await post("/signin", { code })).token);
  } catch (error) {
    return error.status ? "That link has expired, or has been used." : error.message;
  }
}

export function mountSignIn(root, notice) {
  const field = h("input", { class: "field", id: "token", type: "password", required: true, autocomplete: "off" });
  const errors = errorLine();
  const onsubmit = attempt(errors, async () => {
    const token = field.value.trim();
    if (!/^[ -~]+$/.test(token)) throw new Error(WRONG_TOKEN);
    await get("/me", { headers: { Authorization: `Bearer ${token}` } }).catch((error) => {
      throw error.status === 401 ? new Error(WRONG_TOKEN) : error;
    });
    setToken(token);
  });
  document.title = "Sign in · Wakeful";
  fill(
    root,
    h(
      "main",
      { class: "signin" },
      h("img", { src: "console/icon.svg", alt: "", width: 40, height: 40 }),
      h("h1", null, "Sign in to Wakeful"),
      notice && h("p", { class: "notice", role: "alert" }, notice),
      h("p", { class: "muted" }, "Run this in your project’s folder for a link that signs you in."),
      h("pre", { class: "code-block" }, "wakeful console"),
      h(
        "form",
        { class: "stack", onsubmit },
        h("label", { for: "token" }, "Or paste a token"),
        field,
        errors,
        h("button", { class: "button primary" }, "Sign in"),
      ),
      h(
        "p",
        { class: "muted small" },
        "Use the one that you were given. The admin’s is WAKEFUL_TOKEN, or else in the state folder’s file “token”.",
      ),
    ),
  );
  field.focus();
}
