import { post } from "./api.js";
import { h } from "./dom.js";
import { route } from "./router.js";
import { watch } from "./store.js";
import { setToken } from "./token.js";

const code = location.hash.match(/^#signin=(.+)/)?.[1];
if (code) {
  history.replaceState(null, "", "#/");
  setToken((await post("/signin", { code })).token);
}
const { signal } = new AbortController();
const main = document.body.appendChild(h("main", { class: "outlet" }));
const pane = () => main.appendChild(h("div", { class: "pane" }));
watch(signal);
route(
  main,
  [
    [/^\/sessions\/(\w+)$/, async (_, { id, signal }) => (await import("./transcript/view.js")).mountTranscript(pane(), { sessionId: id, signal })],
    [/^\/traces\/(\w+)$/, async (_, { id, signal }) => (await import("./trace/view.js")).mountTrace(pane(), { traceId: id, signal })],
  ],
  { signal },
);
