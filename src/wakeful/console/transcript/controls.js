// Small parts that several kinds of row share.
import { fill, h } from "../dom.js";
import { clock, cost, dateTime, sessionName, tokens } from "../format.js";
import { loadSession } from "../store.js";

export const textButton = (label, onclick) => h("button", { class: "text-button", type: "button", onclick }, label);

export function copyButton(getText, label) {
  const button = textButton(label, async () => {
    try {
      await navigator.clipboard.writeText(getText());
      fill(button, "Copied");
    } catch {
      fill(button, "Couldn’t copy");
    }
    setTimeout(() => fill(button, label), 1500);
  });
  return button;
}

/** A disclosure whose content is built only when it is opened. */
export function fold(className, summary, content) {
  const body = h("div", { class: "fold-body" });
  const ontoggle = () => fill(body, details.open && content());
  const details = h("details", { class: ["fold", className], ontoggle }, h("summary", null, summary), body);
  return details;
}

/** A link to a session. Without a `name`, it looks one up. */
export function sessionLink(id, name) {
  const link = h("a", { href: `#/sessions/${encodeURIComponent(id)}` }, name ?? "a session");
  // A session that has been pruned has no name left to show.
  if (!name)
    loadSession(id).then(
      (session) => fill(link, sessionName(session)),
      () => {},
    );
  return link;
}

export function time(at) {
  const date = new Date(at * 1000);
  const today = date.toDateString() === new Date().toDateString();
  return h(
    "time",
    { class: "aside", datetime: date.toISOString(), title: dateTime(at) },
    today ? clock(at) : dateTime(at),
  );
}

export function usageLabel({ model, usage }) {
  const { input_tokens = 0, output_tokens = 0, cache_read_tokens = 0, cost_usd, estimated } = usage;
  const cached = cache_read_tokens ? ` (${tokens(cache_read_tokens)} cached)` : "";
  const title = `${model ? `${model}: ` : ""}${tokens(input_tokens)} in${cached}, ${tokens(output_tokens)} out`;
  const price = cost_usd ? ` · ${cost(cost_usd)}` : "";
  return h(
    "span",
    { class: "aside usage", title },
    `${estimated ? "~" : ""}${tokens(input_tokens + output_tokens)} tok${price}`,
  );
}

/** Draws what `load` gives, without moving the page. If it fails, `node` says why, and offers another try. */
export async function fetchInto(node, load, draw, context) {
  let loaded;
  try {
    loaded = await load();
  } catch (error) {
    if (context.signal.aborted) return;
    const again = textButton("Try again", () => {
      problem.remove();
      fetchInto(node, load, draw, context);
    });
    const problem = h("p", { class: "error-text" }, `Couldn’t load all of this. ${error.message} `, again);
    context.steadily(() => node.append(problem));
    return;
  }
  context.steadily(() => draw(loaded));
}
