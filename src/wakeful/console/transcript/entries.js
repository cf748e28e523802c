// What a stretch of the log looks like: a pure function from events to the entries that are drawn.
import { byWhom } from "../me.js";

const SPAWNERS = /(?:agent_spawn|task_create)$/;

/** Each entry has a `kind`, a `key` that stays the same as the log grows, and the `seq` of its place in the log. */
export function entriesOf({ events, unread, atEnd }) {
  const facts = index(events);
  const entries = events.flatMap((event, at) => {
    const found = READERS[event.type]?.(event, { ...facts, atEnd, after: events[at + 1] }) ?? [];
    return [found].flat().map((entry) => ({ key: event.seq, seq: event.seq, event, ...entry }));
  });
  const waiting = atEnd ? [...unread.values()].sort((a, b) => a.seq - b.seq) : [];
  const state = facts.closed ? "undeliverable" : "queued";
  return { entries, mailbox: waiting.map((event) => ({ ...mail(event, state, facts), event })) };
}

/** What is learnt of an entry from events other than its own. */
function index(events) {
  const facts = {
    queued: new Map(),
    updates: new Map(),
    results: new Map(),
    decisions: new Map(),
    /** The calls whose result is a reply, which is drawn as mail. */
    handed: new Set(),
    /** The stops that ended a run, whose own marker tells the reason. */
    explained: new Set(),
    /** By the seq of a run's end, who stopped it. */
    stoppers: new Map(),
    /** The spawns that a call's row tells of already. */
    called: new Set(),
  };
  let ended = null;
  let spawning = false;
  events.forEach((event, at) => {
    if (event.type === "mail.queued") facts.queued.set(event.mail_id, event);
    else if (event.type === "request.updated") facts.updates.set(event.request_id, event);
    else if (event.type === "approval.decided") facts.decisions.set(event.approval_id, event);
    else if (event.type === "tick.scheduled") facts.latestPlan = event.seq;
    else if (event.type === "session.created") facts.bornAt = event.at;
    else if (event.type === "session.closed") facts.closed = true;
    else if (event.type === "chat.iteration") spawning = event.tool_calls?.some(({ name }) => SPAWNERS.test(name));
    else if (event.type === "session.spawned" && spawning) facts.called.add(event.seq);
    else if (event.type === "run.finished") ended = event;
    else if (event.type === "session.stopped") {
      if (ended?.reason === event.reason) {
        facts.explained.add(event.seq);
        facts.stoppers.set(ended.seq, event.by);
      }
      ended = null;
    } else if (event.type === "tool.result") {
      facts.results.set(event.call_id, event);
      if (events[at - 1]?.type === "mail.queued" && events[at - 1].state === "read") facts.handed.add(event.call_id);
    }
  });
  return facts;
}

function mail(event, state, { queued, updates }) {
  const id = event.mail_id;
  const arrival = event.type === "mail.queued" ? event : queued.get(id);
  return { kind: "mail", key: id, id, arrival, state, update: updates.get(id) };
}

const marker = (label, more) => ({ kind: "marker", label, ...more });

/** A stop's reason, unless its label has said as much. */
const news = (reason) => (reason === "Cancelled by a person." ? null : reason);

const READERS = {
  // Other mail is drawn where it is read, which is where the model has it.
  "mail.queued": (event, facts) => (event.state === "queued" ? null : mail(event, event.state, facts)),

  "mail.read"(event, facts) {
    if (event.mail_id) return mail(event, "read", facts);
    if (facts.after?.type === "session.stopped") return null;
    return { kind: "note", label: "Note to the model", text: withoutReminder(event.content) };
  },

  "chat.iteration"(event, { results, handed, atEnd }) {
    const calls = (event.tool_calls ?? []).map((call, at, all) => ({
      kind: "call",
      key: `call ${call.id}`,
      call,
      result: results.get(call.id),
      replied: handed.has(call.id),
      running: atEnd && !results.has(call.id),
      last: at === all.length - 1,
    }));
    const spoke = event.text?.trim() || event.reasoning?.trim() || !calls.length;
    return spoke ? [{ kind: "step" }, ...calls] : calls;
  },

  "run.started"(event, { after, queued, bornAt }) {
    const cause = queued.get(after?.mail_id);
    const traceId = event.trace_id;
    // The key changes once the cause is known, as that comes an event later.
    const key = `run ${event.seq} ${Boolean(cause)}`;
    if (cause?.from_session_id && cause.at === bornAt) return marker("Run started", { key, traceId });
    if (cause?.from_session_id)
      return marker("Woken by", { key, traceId, who: [cause.from_session_id, cause.from_name] });
    return marker({ notice: "Tick", reply: "Woken by an answer" }[cause?.kind] ?? "Run started", { key, traceId });
  },

  "run.finished"({ outcome, reason, waiting, seq }, { stoppers }) {
    if (outcome === "completed") return waiting ? marker("Resting until an answer comes") : null;
    if (outcome === "failed") return marker("Failed", { reason, tone: "danger" });
    // The key changes once it is known who, as that comes an event later.
    return marker(`Cancelled${byWhom(stoppers.get(seq))}`, {
      key: `end ${seq} ${stoppers.has(seq)}`,
      reason: news(reason),
    });
  },

  "session.stopped": ({ reason, seq, by }, { explained }) =>
    explained.has(seq) ? null : marker(`Stopped${byWhom(by)}`, { reason: news(reason) }),
  "run.resumed": () => marker("Resumed after an interruption"),
  "run.paused": ({ reason }) => marker("Paused", { reason, tone: "warn" }),
  "session.created": ({ parent_id }) => (parent_id ? marker("Started by", { who: [parent_id] }) : null),
  "session.spawned": ({ child_id, seq }, { called }) =>
    called.has(seq) ? null : marker("Started", { who: [child_id] }),
  "session.closed": ({ by }) => marker(`Closed${byWhom(by)}`),
  "answer.rejected": ({ reason }) => marker("The answer didn’t fit the schema", { reason, tone: "warn" }),
  "usage.charged": () => marker("A model call was cut short"),
  "tick.scheduled": ({ due_at, seq }, { latestPlan, atEnd }) =>
    atEnd && seq === latestPlan ? marker(due_at ? "Next tick" : "No next tick", { at: due_at }) : null,

  "context.compacted": ({ summary }) =>
    summary
      ? { kind: "note", label: "Older turns were summarised", text: summary }
      : marker("Older turns were shortened"),

  "approval.requested"({ approval_id }, { decisions, atEnd }) {
    const { state = atEnd ? "pending" : null, by } = decisions.get(approval_id) ?? {};
    return { kind: "approval", key: `${approval_id} ${state}`, state, by };
  },
};

/** For the runtime's own words only. In anybody else's, a tag is text like the rest. */
export const withoutReminder = (text) => text.replace(/<\/?system-reminder>/g, "");

/** Whether a run is under way at the end of these events, or null if they don't tell. */
export function isRunning(events) {
  const latest = events.findLast(({ type }) => type.startsWith("run."));
  return latest ? ["run.started", "run.resumed"].includes(latest.type) : null;
}
