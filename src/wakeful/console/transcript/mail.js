// Mail, drawn as mail. Its sender and kind come from fields that the runtime wrote, and never from its text.
import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { plural } from "../format.js";
import { nameOrYou } from "../me.js";
import { fetchInto, sessionLink, time } from "./controls.js";
import { withoutReminder } from "./entries.js";
import { longText } from "./long-text.js";

const PREVIEW_CHARS = 200;
const FOLDED_CHARS = 3000;

const REPLY_KINDS = { mid_run: "mid-run reply", interim: "interim reply", final: "final reply", error: "error" };
const STATES = {
  queued: ["warn", "Stored, and not read yet"],
  read: [null, "The model has it"],
  held: ["accent", "The final answer waits for helpers, or for a person"],
  answered: ["ok", "It got its final answer"],
  coalesced: ["ok", "One reply answered this and an earlier request"],
  failed: ["danger", "The work on it failed"],
  cancelled: [null, "The work on it was cancelled"],
  undeliverable: ["danger", "The session closed before reading it"],
};
const OPEN = ["queued", "read", "held"];

export function mailRow(entry, context) {
  const heading = h("span", { class: "mail-heading" });
  const badge = h("span");
  const body = h("div", { class: "mail-body" });
  const node = h("article", { class: "mail" }, h("header", null, heading, badge), body);
  /** The latest word on a request, which may come from beyond the entries in view. */
  let requestState = null;
  let fetched = false;

  function draw({ kind, reply_kind, from_session_id, from_name, followup, by, sent_by }, text, at, images) {
    const fromRuntime = !from_session_id && kind === "notice";
    const sender = from_session_id
      ? sessionLink(from_session_id, from_name)
      : fromRuntime
        ? "Schedule"
        : nameOrYou(by ?? sent_by);
    const label = followup ? "follow-up" : kind === "reply" ? (REPLY_KINDS[reply_kind] ?? "answer") : kind;
    node.dataset.from = from_session_id ? "session" : fromRuntime ? "runtime" : "outside";
    node.dataset.kind = reply_kind ?? kind;
    fill(
      heading,
      from_session_id && h("span", { class: "muted" }, "From"),
      h("strong", { class: "truncate" }, sender),
      h("span", { class: "mail-kind" }, label),
      time(at),
    );
    fill(
      body,
      longText(fromRuntime ? withoutReminder(text) : text, { limit: FOLDED_CHARS }).element,
      images?.length > 0 && h("p", { class: "aside" }, `With ${plural(images.length, "image")}`),
    );
  }

  function fetchReceipt() {
    fetched = true;
    const load = () => get(`/mail/${encodeURIComponent(entry.id)}`, { signal: context.signal });
    fetchInto(body, load, showReceipt, context);
  }

  function showReceipt(receipt) {
    // An open state may be out of date already, and the log tells of those anyway.
    if (!OPEN.includes(receipt.state)) advance(receipt.state);
    draw({ ...entry.arrival, ...receipt }, receipt.text, receipt.created_at, receipt.images);
    update(entry);
  }

  function advance(state) {
    if (requestState === null || OPEN.includes(requestState)) requestState = state;
  }

  function update(latest) {
    entry = latest;
    if (entry.update) advance(entry.update.state);
    const state = requestState ?? entry.state;
    // Away from the log's end, what became of a request may lie beyond the events in hand.
    const unsure = !context.atEnd() && entry.arrival?.kind === "request" && OPEN.includes(state);
    if (!fetched && (unsure || entry.event.images?.length)) fetchReceipt();
    if (node.dataset.state === state) return;
    node.dataset.state = state;
    const [tone, title] = STATES[state];
    fill(badge, h("span", { class: ["badge", "receipt", tone], title }, state));
  }

  const { arrival } = entry;
  const whole = arrival && [...arrival.preview].length < PREVIEW_CHARS;
  if (arrival) draw(arrival, whole ? arrival.preview : `${arrival.preview}…`, arrival.at);
  if (!whole) fetchReceipt();
  update(entry);
  return { node, update };
}
