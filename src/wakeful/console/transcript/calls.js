// A tool call: one line, which unfolds to its arguments and its result.
import { fill, h } from "../dom.js";
import { duration, plural } from "../format.js";
import { reveal, spellOut } from "../reveal.js";
import { fold, textButton, usageLabel } from "./controls.js";
import { diffLines, withContext } from "./diff.js";
import { longText, plainText } from "./long-text.js";

/** The argument that says most about a call is the first of these that it has. */
const TELLING = ["command", "pattern", "path", "file_path", "url", "query", "question"];
const SUMMARY_CHARS = 200;
const DIFF_LINES = 400;
const DIFF_LINE_CHARS = 2000;
const SIGNS = { added: "+", removed: "−", same: " " };
const STATES = { running: "Running", done: "Done", failed: "Failed", unknown: "" };

const EDITS = new Map([
  ["edit_file", (args) => [args.old_text, args.new_text]],
  ["Edit", (args) => [args.old_string, args.new_string]],
  ["write_file", (args) => ["", args.content]],
  ["Write", (args) => ["", args.content]],
]);

const LETTERS = new Map([
  ["agent_message", (args) => [args.session_id, args.message]],
  ["agent_spawn", (args) => [args.instance_name ?? args.agent, args.initial_message?.message ?? args.initial_message]],
  ["task_create", (args) => [args.instance_name ?? args.agent, args.input]],
  ["task_respond", (args) => [args.task_id, args.message]],
]);

export function callRow(entry) {
  const { call, event } = entry;
  const args = parse(call.arguments);
  const edit = pair(EDITS, call.name, args);
  const letter = pair(LETTERS, call.name, args);
  const diff = edit && diffLines(...edit);
  const subject = letter?.join(": ") ?? (args ? telling(args) : call.arguments);

  const mark = h("span", { class: "call-mark", role: "img" });
  const took = h("span", { class: "aside call-time" });
  const outcome = h("div");
  const summary = [
    mark,
    h("span", { class: "call-name truncate" }, spellOut(call.name.slice(0, SUMMARY_CHARS))),
    h("span", { class: "call-subject truncate" }, spellOut(subject.slice(0, SUMMARY_CHARS).replace(/\s+/g, " "))),
    diff && counts(diff),
    h("span", { class: "call-asides" }, took, entry.last && usageLabel(event)),
  ];
  const node = fold("call", summary, () => {
    fill(outcome, result(entry));
    if (!args) return [part("Arguments, which aren’t a JSON object", plainText(call.arguments)), outcome];
    if (diff) return [part(editLabel(args), diffView(diff)), outcome];
    return [Object.entries(args).map(([name, value]) => argument(name, value, letter)), outcome];
  });

  function update(latest) {
    entry = latest;
    const state = entry.result ? (entry.result.is_error ? "failed" : "done") : entry.running ? "running" : "unknown";
    if (node.dataset.state === state) return;
    node.dataset.state = state;
    mark.setAttribute("aria-label", STATES[state]);
    const seconds = entry.result ? entry.result.at - event.at : 0;
    fill(took, seconds >= 1 && duration(seconds));
    if (node.open) fill(outcome, result(entry));
  }
  update(entry);
  return { node, update };
}

function parse(text) {
  try {
    const value = JSON.parse(text || "{}");
    return typeof value === "object" && !Array.isArray(value) ? value : null;
  } catch {
    return null;
  }
}

/** The two texts that `table` picks from a call's arguments, if the model gave both. */
function pair(table, name, args) {
  const texts = args && table.get(name)?.(args);
  return texts?.every((text) => typeof text === "string") ? texts : null;
}

function telling(args) {
  const named = TELLING.map((name) => args[name]).find((value) => typeof value === "string");
  return (
    named ??
    Object.values(args)
      .filter((value) => typeof value !== "object")
      .join(", ")
  );
}

const part = (label, content) => h("div", { class: "call-part" }, h("div", { class: "aside" }, label), content);
const editLabel = (args) => `${spellOut(telling(args).slice(0, 1000))}${args.replace_all ? ", at every match" : ""}`;

function argument(name, value, letter) {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return part(name.slice(0, SUMMARY_CHARS), text === letter?.[1] ? longText(text).element : plainText(text));
}

function result({ result, replied, running }) {
  if (!result) return running && part("No result yet");
  if (replied) return part("Its result is the reply below.");
  const notes = [
    result.cut && "cut for length",
    result.images?.length && `with ${plural(result.images.length, "image")}`,
  ];
  const label = [result.is_error ? "Error" : "Result", ...notes].filter(Boolean).join(", ");
  return part(label, plainText(result.content || "(empty)"));
}

function counts(diff) {
  return ["added", "removed"].map((kind) => {
    const count = diff.filter((line) => line.kind === kind).length;
    return count > 0 && h("span", { class: `call-${kind}` }, SIGNS[kind] + count.toLocaleString("en"));
  });
}

function diffView(diff) {
  const left = withContext(diff);
  const lines = h("div", { class: "diff" });
  const more = textButton("", showMore);
  function showMore() {
    lines.append(...left.splice(0, DIFF_LINES).map(diffLine));
    more.hidden = !left.length;
    more.textContent = `Show more (${plural(left.length, "line")} left)`;
  }
  showMore();
  return [lines, more];
}

function diffLine({ kind, text, count }) {
  if (kind === "gap") return h("div", { class: "diff-gap" }, plural(count, "unchanged line"));
  const cut = text.length > DIFF_LINE_CHARS && ` … ${plural(text.length - DIFF_LINE_CHARS, "more character")}`;
  const tag = { added: "ins", removed: "del", same: "div" }[kind];
  return h(tag, { dataset: { sign: SIGNS[kind] } }, reveal(text.slice(0, DIFF_LINE_CHARS).replace(/\r$/, "")), cut);
}
