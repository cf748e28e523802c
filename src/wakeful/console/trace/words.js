// What the picture's marks say, for their labels, the details and the list.
import { duration, plural, spend, tokens } from "../format.js";
import { byWhom, nameOrYou } from "../me.js";
import { awaited } from "./model.js";

export const MAIL = {
  request: "Request",
  mid_run: "Mid-run reply",
  interim: "Interim reply",
  final: "Final reply",
  error: "Error reply",
  notice: "Notice",
  question: "Question",
  answer: "Answer",
};
export const RUNS = {
  running: "Running",
  completed: "Completed",
  failed: "Failed",
  cancelled: "Cancelled",
  paused: "Paused",
};

const inSentence = (lane) => (lane.id ? lane.name : lane.name.toLowerCase());

/** More than `most` sessions are counted, not named. */
export function waitingFor(wait, most = 2) {
  if (wait.approval) return `waiting for approval of ${wait.approval.tool}`;
  const names = awaited(wait).map(inSentence);
  return `waiting for ${names.length > most ? plural(names.length, "session") : names.join(" and ")}`;
}

function usage(used) {
  const count = `${tokens(used.tokens)} tokens`;
  return used.cost_usd ? [count, spend(used)] : [count];
}

/** `{title, facts, text}`. What is still going on is measured up to `now`. */
export function describe(item, now) {
  const { lane, start, end } = item;
  const lasted = end === Infinity ? `${duration(now - start)} so far` : `took ${duration(end - start)}`;
  if (item.type === "mail") return describeMail(item);
  if (item.type === "wait") {
    const how = item.approval
      ? item.approval.state + byWhom(item.approval.decided_by)
      : item.blocking
        ? "in a blocking call"
        : lane.id && "idle, at no cost";
    const facts = [lasted, how].filter(Boolean);
    return { title: `${lane.name}, ${waitingFor(item)}`, facts, text: item.approval?.subject };
  }
  const { info, cause, woken, state } = item;
  const why = cause && `${woken ? "Woken" : "Started"} by ${inSentence(cause.lane)}: ${MAIL[cause.kind].toLowerCase()}`;
  const facts = [lasted, plural(info.steps, "step"), ...usage(info.spend)];
  return { title: `Run of ${lane.name}, ${state}`, facts, text: why };
}

function describeMail({ kind, lane, to, receipt, question, woke }) {
  const queued = receipt.read_at - receipt.created_at;
  const unread = to.id && receipt.read_at === null;
  const facts = [
    kind === "request" && receipt.state,
    question?.state,
    kind !== "request" && unread && (receipt.state === "undeliverable" ? "undeliverable" : "unread"),
    to.id && !unread && (queued < 0.001 ? "read at once" : `read after ${duration(queued)}`),
    woke && `woke ${to.name}`,
    receipt.note,
  ];
  const sender = inSentence(!lane.id && receipt.sent_by ? { name: nameOrYou(receipt.sent_by) } : lane);
  const title = `${MAIL[kind]} from ${sender} to ${inSentence(to)}`;
  return {
    title,
    facts: facts.filter(Boolean),
    text: !lane.id && kind === "notice" ? receipt.text.replace(/\s*<system-reminder.*/s, "") : receipt.text,
  };
}
