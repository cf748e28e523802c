// Draws entries. A row is `{node, update}`, and lives for as long as an entry has its key.
import { h } from "../dom.js";
import { approvalRow } from "./approvals.js";
import { callRow } from "./calls.js";
import { copyButton, fold, sessionLink, time, usageLabel } from "./controls.js";
import { longText, plainText } from "./long-text.js";
import { mailRow } from "./mail.js";

const ROWS = { mail: mailRow, call: callRow, approval: approvalRow, step: stepRow, marker: markerRow, note: noteRow };

export class Rows {
  #rows = new Map();

  constructor(context) {
    this.context = context;
  }

  /** Makes each `[parent, entries]` agree, and leaves alone the rows that do already, with their folds and selection. */
  show(...lists) {
    const wanted = new Set(lists.flatMap(([, entries]) => entries.map(({ key }) => key)));
    for (const [key, { node }] of this.#rows) {
      if (wanted.has(key)) continue;
      if (node.contains(document.activeElement)) this.context.onFocusLost();
      node.remove();
      this.#rows.delete(key);
    }
    for (const [parent, entries] of lists) {
      let next = parent.firstChild;
      for (const entry of entries) {
        const { node } = this.#row(entry);
        if (node === next) next = next.nextSibling;
        else parent.insertBefore(node, next);
      }
    }
  }

  #row(entry) {
    let row = this.#rows.get(entry.key);
    row?.update?.(entry);
    row ??= ROWS[entry.kind](entry, this.context);
    row.node.seq = entry.seq;
    this.#rows.set(entry.key, row);
    return row;
  }
}

function stepRow({ event }) {
  const { text = "", reasoning, tool_calls } = event;
  const node = h(
    "div",
    { class: "step" },
    reasoning?.trim() && fold("reasoning", "Reasoning", () => longText(reasoning).element),
    text.trim() ? longText(text).element : !tool_calls && h("p", { class: "muted" }, "The model wrote nothing."),
    !tool_calls && h("footer", null, text.trim() && copyButton(() => text, "Copy"), usageLabel(event)),
  );
  return { node };
}

function markerRow({ event, label, who, traceId, reason, tone, at }) {
  const line = h(
    "div",
    { class: "marker-line" },
    h("span", { class: "truncate" }, label, who && [" ", sessionLink(...who)]),
    time(at ?? event.at),
    traceId && h("a", { href: `#/traces/${encodeURIComponent(traceId)}` }, "Trace"),
    event.usage && usageLabel(event),
  );
  return { node: h("div", { class: ["marker", tone, traceId && "run"] }, line, reason && plainText(reason)) };
}

function noteRow({ event, label, text }) {
  return {
    node: fold("note", [label, time(event.at), event.usage && usageLabel(event)], () => longText(text).element),
  };
}
