// What surrounds every screen: the navigation, the connection's banner, the session tree and the shortcuts.
import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { may, me } from "../me.js";
import { pending, watchPending } from "../pending.js";
import { route } from "../router.js";
import { mount as daemons } from "../screens/daemons.js";
import { mount as inbox } from "../screens/inbox.js";
import { mount as memory } from "../screens/memory.js";
import { mount as spend } from "../screens/spend.js";
import { mount as tasks } from "../screens/tasks.js";
import { mount as trace } from "../screens/trace.js";
import { mount as traces } from "../screens/traces.js";
import { overview } from "../sessions/overview.js";
import { mount as session } from "../sessions/session.js";
import { emptyState } from "../states.js";
import { status, subscribe, watch } from "../store.js";
import { setToken } from "../token.js";
import { button } from "../widgets.js";
import { openNew } from "./new.js";
import { themeSwitch } from "./theme.js";

const SECTIONS = [
  { name: "Sessions", path: "sessions", shape: "sessions" },
  { name: "Inbox", path: "inbox", shape: "inbox", scopes: ["read", "approve"] },
  { name: "Traces", path: "traces", shape: "traces" },
  { name: "Tasks", path: "tasks", shape: "tasks" },
  { name: "Daemons", path: "daemons", shape: "clock", scopes: ["admin"] },
  { name: "Memory", path: "memory", shape: "memory" },
  { name: "Spend", path: "spend", shape: "spend" },
];

const isOffered = ({ scopes = ["read"] }) => may(...scopes);
const offered = () => SECTIONS.filter(isOffered);
const sectionAt = (path) => SECTIONS.find((section) => section.path === (path.split("/")[1] || "sessions"));

const ROUTES = [
  [/^\/(?:sessions)?$/, () => {}],
  [/^\/sessions\/(\w+)$/, session],
  [/^\/inbox(?:\/(\w+))?$/, inbox],
  [/^\/traces$/, traces],
  [/^\/traces\/(\w+)$/, trace],
  [/^\/tasks$/, tasks],
  [/^\/daemons$/, daemons],
  [/^\/memory$/, memory],
  [/^\/spend$/, spend],
];

export function mountFrame(root, signal) {
  if (may("read")) watch(signal);
  watchPending(signal);
  const sections = offered();
  const count = h("span", { class: "count" });
  const links = sections.map(({ name, path, shape }) =>
    h("a", { href: `#/${path}` }, icon(shape), name, path === "inbox" && count),
  );
  const sessions = overview(signal);
  const outlet = h("div", { class: "outlet", tabindex: -1 });
  const main = h("main", null, sessions.element, outlet);
  let section;

  function label() {
    const waiting = pending.items?.length;
    count.textContent = waiting || "";
    document.title = `${waiting ? `(${waiting}) ` : ""}${section ? `${section.name} · ` : ""}Wakeful`;
  }

  function onChange(path) {
    const id = path.split("/")[2];
    section = sections.find((candidate) => candidate === sectionAt(path));
    for (const [index, link] of links.entries()) link.ariaCurrent = sections[index] === section ? "page" : null;
    main.dataset.layout = section !== SECTIONS[0] ? "screen" : id ? "split" : "tree";
    if (section === SECTIONS[0]) sessions.show(id);
    outlet.scrollTop = 0;
    label();
  }

  fill(root, h("div", { class: "frame" }, topBar(links), banner(signal), main));
  pending.addEventListener("change", label, { signal });
  addEventListener("keydown", onShortcut, { signal });
  const barred = SECTIONS.filter((each) => !isOffered(each)).map(({ path }) => [new RegExp(`^/${path}`), refuse]);
  const home = () => (sections.length ? location.replace(`#/${sections[0].path}`) : refuse(outlet));
  route(outlet, [...barred, ...(may("read") ? [] : [[/^\/$/, home]]), ...ROUTES], { signal, onChange });
}

function refuse(outlet) {
  fill(outlet, emptyState("Not allowed", `The token ${me.name} doesn’t have the scope for this page.`));
}

function topBar(links) {
  return h(
    "header",
    { class: "top-bar" },
    h(
      "a",
      { class: "brand", href: "#/" },
      h("img", { src: "console/icon.svg", alt: "", width: 22, height: 22 }),
      "Wakeful",
    ),
    h("nav", { "aria-label": "Sections" }, links),
    h(
      "div",
      { class: "actions" },
      h("span", { class: "me truncate", title: `Signed in as ${me.name}: ${me.scopes.join(", ")}` }, me.name),
      themeSwitch(),
      h(
        "button",
        { class: "button quiet", type: "button", title: "Sign out", onclick: () => setToken(null) },
        icon("signOut"),
      ),
      may("chat") && button([icon("plus"), "New"], () => openNew("chat"), "primary"),
    ),
  );
}

function banner(signal) {
  const element = h("div", { class: "banner", role: "status" });
  subscribe(
    () => {
      const lost = status.connection === "reconnecting" && "Reconnecting… This may be out of date.";
      const text =
        lost || (status.loaded && status.error && `This page may be out of date. ${status.error.message}`) || "";
      if (element.textContent !== text) element.textContent = text;
    },
    { signal },
  );
  return element;
}

function onShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  if (event.target.closest("input:not([type=radio]), textarea, select, dialog")) return;
  const search = () => [...document.querySelectorAll("input[type=search]")].find((field) => field.offsetParent);
  if (event.key === "/") search()?.focus();
  else if (event.key === "n" && may("chat")) openNew("chat");
  else if (offered()[event.key - 1]) location.hash = `/${offered()[event.key - 1].path}`;
  else return;
  event.preventDefault();
}
