import { all, del, first, get, post, put } from "../api.js";
import { fill, h } from "../dom.js";
import { liveList } from "../live.js";
import { may, sessionHref } from "../me.js";
import { reveal } from "../reveal.js";
import { emptyState } from "../states.js";
import {
  attempt,
  button,
  confirmFirst,
  dialog,
  errorLine,
  ownerBadge,
  page,
  relativeTime,
  textArea,
} from "../widgets.js";

const PROJECT = ":project";

export async function mount(outlet, { signal }) {
  const errors = errorLine();
  const oninput = () => list.refresh();
  const search = h("input", {
    class: "field",
    type: "search",
    placeholder: "Search memory",
    "aria-label": "Search memory",
    oninput,
  });
  const shelf = h(
    "select",
    { class: "field", "aria-label": "Whose memory", oninput },
    h("option", { value: "" }, "Everything"),
    shelves([]),
  );
  const list = liveList({
    signal,
    pause: 150,
    load: (count) =>
      first(count, "/memory", { query: { ...scopeOf(shelf.value), query: search.value.trim() }, signal }),
    render: (entry) => entryRow(entry, list.refresh),
    empty: () =>
      search.value.trim()
        ? emptyState("No entries match", "Search is by whole words, and knows no synonyms.")
        : emptyState("Nothing remembered yet", "Agents write here what they want to keep."),
  });
  let agents = [];
  const exportAll = attempt(errors, async () =>
    download(await all("/memory", { query: scopeOf(shelf.value), signal })),
  );
  const actions = h(
    "div",
    { class: "actions" },
    button("Export", exportAll),
    may("chat") && button("Add entry", () => add(agents, shelf.value, list.refresh)),
  );
  const toolbar = h("div", { class: "toolbar" }, search, shelf);
  fill(outlet, page("Memory", "Notes that outlive sessions.", actions, toolbar, errors, list.element));
  try {
    agents = await all("/agents", { signal });
    shelf.append(...shelves(agents).slice(1));
  } catch (error) {
    errors.textContent = error.message;
  }
}

const shelves = (agents) => [
  h("option", { value: PROJECT }, "All agents"),
  ...agents.map(({ name }) => h("option", null, name)),
];
const scopeOf = (shelf) => (shelf === PROJECT ? { scope: "project" } : { agent: shelf });

function entryRow(entry, refresh) {
  const href = entry.session_id && sessionHref(entry.session_id, entry);
  const remove = () =>
    confirmFirst({ title: "Delete this entry?", text: reveal(entry.content), yes: "Delete entry", no: "Keep it" }, () =>
      del(`/memory/${entry.id}`, { query: { version: entry.version } }).finally(refresh),
    );
  return h(
    "li",
    { class: "memory-entry" },
    h("p", { class: "prose" }, reveal(entry.content)),
    h(
      "p",
      { class: "list-facts" },
      h("span", { class: "badge" }, entry.agent ?? "All agents"),
      ownerBadge(entry),
      h("span", null, "by ", href ? h("a", { href }, entry.author) : (entry.author ?? "a person")),
      relativeTime(entry.updated_at),
    ),
    may("chat") &&
      h(
        "div",
        { class: "actions" },
        button("Edit", () => edit(entry, refresh), "quiet"),
        button("Delete", remove, "quiet"),
      ),
  );
}

function add(agents, chosen, refresh) {
  const shelf = h("select", { class: "field", value: chosen || PROJECT }, shelves(agents));
  editor("Add an entry", "", h("label", null, "Whose memory", shelf), (content) =>
    post("/memory", { content, ...scopeOf(shelf.value) }).then(refresh),
  );
}

function edit({ id, content: original, version }, refresh) {
  const theirs = h("div", { class: "notice prose", hidden: true });
  editor("Edit the entry", original, theirs, async (content) => {
    try {
      await put(`/memory/${id}`, { content, version });
    } catch (error) {
      if (error.code !== "edit_conflict") throw error;
      const latest = await get(`/memory/${id}`);
      version = latest.version;
      fill(theirs, "It now says: ", reveal(latest.content)).hidden = false;
      throw new Error("Someone changed this entry meanwhile. Save again to replace their text with yours.");
    } finally {
      refresh();
    }
  });
}

function editor(title, value, extra, save) {
  const text = textArea({ rows: 6, value });
  const errors = errorLine();
  const onsubmit = attempt(errors, async () => {
    await save(text.value);
    element.close();
  });
  const buttons = h(
    "div",
    { class: "actions end" },
    button("Close", () => element.close()),
    h("button", { class: "button primary" }, "Save"),
  );
  const element = dialog(
    title,
    h("form", { class: "stack", onsubmit }, h("label", null, "Text", text), extra, errors, buttons),
  );
}

function download(entries) {
  const href = URL.createObjectURL(new Blob([`${JSON.stringify(entries, null, 2)}\n`], { type: "application/json" }));
  h("a", { href, download: "memory.json" }).click();
  URL.revokeObjectURL(href);
}
