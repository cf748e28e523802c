// What a session is doing, in a word and in a line.
import { ago, plural } from "../format.js";
import { spellOut } from "../reveal.js";
import { failureOf } from "./failures.js";

const NAMES_SHOWN = 3;

export const isActive = (session) => session.approvals > 0 || ["running", "waiting", "paused"].includes(session.status);

export function stateOf(session) {
  if (session.approvals) return "attention";
  const waitsFor = (test) => session.waits.some(test);
  if (session.status === "running" && !session.tools.length && waitsFor((wait) => wait.blocking)) return "waiting";
  if (waitsFor((wait) => wait.reason === "tick")) return "scheduled";
  if (isActive(session)) return session.status;
  return session.outcome ?? session.status;
}

const visible = (text) => spellOut(text ?? "");

const WAITS = {
  approval: (wait) => `Wants approval: ${visible(wait.text)}`,
  question: (wait) => `Asks: ${visible(wait.text)}`,
  paused: (wait) => visible(wait.text) || "Paused until you resume it",
  sleep: (wait) => (wait.until ? `Sleeping, wakes ${ago(wait.until)}` : "Sleeping"),
  tick: (wait) => (wait.until ? `Next tick ${ago(wait.until)}` : "No tick is scheduled"),
};

function awaited(verb, waits) {
  if (!waits.length) return null;
  const names = waits.slice(0, NAMES_SHOWN).map((wait) => wait.name);
  return `${verb} ${names.join(", ")}${waits.length > NAMES_SHOWN ? ` and ${waits.length - NAMES_SHOWN} more` : ""}`;
}

/** The most pressing part comes first, since the line may be cut. `onMore` is called if more becomes known. */
export function activityOf(session, onMore) {
  const replies = session.waits.filter((wait) => wait.reason === "reply");
  const held = !session.tools.length && session.waits.some((wait) => wait.blocking || wait.reason === "tick");
  const [tool, ...others] = session.tools;
  const working = tool
    ? `${visible(tool.name)} ${visible(tool.preview)}${others.length ? ` (+${others.length})` : ""}`
    : "Thinking";
  return [
    stateOf(session) === "failed" && visible(failureOf(session, onMore)),
    ...session.waits.filter((wait) => wait.reason !== "reply").map((wait) => WAITS[wait.reason](wait)),
    session.status === "running" && !held && working,
    awaited(
      "Blocked on",
      replies.filter((wait) => wait.blocking),
    ),
    awaited(
      "Awaits",
      replies.filter((wait) => !wait.blocking),
    ),
    session.unread && plural(session.unread, "unread message"),
  ]
    .filter(Boolean)
    .join(" · ");
}
