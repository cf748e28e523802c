// A trace as lanes of runs, waits and mail. Times are Unix seconds, and what hasn't ended has an `end` of Infinity.
import { sessionName, sumSpend } from "../format.js";
import { nameOrYou } from "../me.js";
import { lastAtMost, subtract, union } from "./spans.js";

const OPEN = ["queued", "read", "held"];
const byStart = (a, b) => a.start - b.start;

/** `approvals` are the trace's own. Each lane's `items` are its runs, waits and sent mail, in order of time. */
export function buildModel(trace, approvals) {
  const lanes = lanesInTreeOrder(trace);
  const laneOf = new Map(lanes.map((lane) => [lane.id, lane]));
  const questions = new Map(approvals.map((approval) => [approval.id, approval]));
  const mail = trace.mail.map((receipt) => toMail(receipt, laneOf, questions.get(receipt.id))).sort(byStart);
  for (const each of mail) {
    each.lane.sent.push(each);
    each.to.received.push(each);
  }
  const runs = trace.runs.map((info) => toRun(info, laneOf.get(info.session_id))).sort(byStart);
  for (const run of runs) run.lane.runs.push(run);
  markBlockedCalls(mail);
  for (const approval of approvals) {
    const lane = laneOf.get(approval.session_id);
    if (approval.kind !== "approval" || !lane) continue;
    lane.waits.push({ type: "wait", lane, approval, start: approval.created_at, end: approval.decided_at ?? Infinity });
  }
  lanes.forEach(complete);

  const items = lanes.flatMap((lane) => lane.items).sort(byStart);
  const live = items.some((item) => item.end === Infinity);
  const moments = items.flatMap((item) => [item.start, item.end]).filter(Number.isFinite);
  const end = moments.reduce((a, b) => Math.max(a, b));
  // Left-over mail may be read days later, by another trace.
  for (const each of mail) {
    if (each.to.id && (live || each.receipt.read_at <= end)) each.arrival = each.receipt.read_at ?? each.start;
  }
  return {
    trace,
    lanes,
    mail,
    items,
    live,
    origin: mail[0],
    answer: mail.find((each) => each.key === mail[0].receipt.reply_id),
    moments: Float64Array.from(new Set([...moments, ...mail.map((each) => each.arrival)])).sort(),
    work: union(lanes.flatMap((lane) => subtract(lane.runs, union(lane.waits)))),
  };
}

function lanesInTreeOrder({ sessions, mail }) {
  const known = new Map(sessions.map((session) => [session.id, session]));
  // A session can send mail in a trace without running in it.
  for (const { from_session_id: id, from_agent: agent, created_at } of mail) {
    if (id && !known.has(id)) known.set(id, { id, agent, created_at });
  }
  const newestFirst = [...known.values()].sort((a, b) => b.created_at - a.created_at || (a.id < b.id ? 1 : -1));
  const children = Map.groupBy(newestFirst, ({ parent_id }) => (known.has(parent_id) ? parent_id : null));
  // Only a daemon's tick begins a trace with a notice.
  const lanes = [
    { ...newLane(null, 0, 0), name: mail[0].kind === "notice" ? "The schedule" : nameOrYou(mail[0].sent_by) },
  ];
  const stack = (children.get(null) ?? []).map((session) => [session, 0]);
  while (stack.length) {
    const [session, depth] = stack.pop();
    lanes.push(newLane(session, depth, lanes.length));
    for (const child of children.get(session.id) ?? []) stack.push([child, depth + 1]);
  }
  return lanes;
}

function newLane(session, depth, index) {
  const name = session && sessionName(session);
  return { id: session?.id ?? null, session, name, depth, index, runs: [], waits: [], sent: [], received: [] };
}

function toMail(receipt, laneOf, question) {
  const { id: key, created_at: start } = receipt;
  const [lane, to] = [laneOf.get(receipt.from_session_id), laneOf.get(receipt.session_id)];
  const mail = { type: "mail", key, receipt, lane, to, start, end: start, arrival: start };
  if (receipt.kind === "notice") return { ...mail, kind: "notice" };
  if (receipt.kind === "reply") return { ...mail, kind: receipt.reply_kind ?? "answer" };
  if (!to.id) return { ...mail, kind: "question", question, settled: question?.decided_at ?? Infinity };
  return { ...mail, kind: "request", settled: OPEN.includes(receipt.state) ? Infinity : receipt.settled_at };
}

function toRun(info, lane) {
  // A daemon's run is created when its tick is planned, and begins with the tick's notice.
  const tick = lane.session.mode === "daemon" && lane.received.find((mail) => mail.start >= info.created_at);
  const start = tick ? tick.start : info.created_at;
  const state = info.outcome ?? (lane.session.status === "paused" ? "paused" : "running");
  const run = { type: "run", key: info.id, info, lane, state, start, end: info.finished_at ?? Infinity };
  const arrived = lane.received.slice(0, lastAtMost(lane.received, start, (mail) => mail.start) + 1);
  run.cause = arrived.findLast(({ receipt }) => (receipt.read_at ?? Infinity) >= start);
  // The mail that a session is created with starts it, but doesn't wake it.
  run.woken = Boolean(run.cause) && run.cause.start > lane.session.created_at;
  if (run.woken) run.cause.woke = true;
  return run;
}

/** The reply to a blocking call is read in the instant that it is sent, by the run that asked. */
function markBlockedCalls(mail) {
  const byKey = new Map(mail.map((each) => [each.key, each]));
  for (const each of mail) {
    const { answers, read_at, created_at } = each.receipt;
    const request = byKey.get(answers[0]);
    if (!request || read_at !== created_at) continue;
    const { runs } = request.lane;
    const asker = runs[lastAtMost(runs, request.start, (run) => run.start)];
    if (asker?.end > each.start) request.blockedUntil ??= each.start;
  }
}

function complete(lane) {
  lane.requests = lane.sent.filter((mail) => mail.settled);
  const blockedOn = new Set(lane.session?.waits?.filter((wait) => wait.blocking).map((wait) => wait.session_id));
  const blocked = lane.requests.flatMap(({ start, settled, blockedUntil, to }) => {
    const end = blockedUntil ?? (settled === Infinity && blockedOn.has(to.id) ? Infinity : null);
    return end ? [{ start, end }] : [];
  });
  const awaiting = union(lane.requests.map(({ start, settled }) => ({ start, end: settled })));
  for (const span of union(blocked)) lane.waits.push({ type: "wait", lane, blocking: true, ...span });
  for (const span of subtract(awaiting, lane.runs)) lane.waits.push({ type: "wait", lane, idle: true, ...span });
  for (const wait of lane.waits) wait.key = `${lane.id} ${wait.approval?.id ?? wait.start}`;
  lane.items = [...lane.runs, ...lane.sent, ...lane.waits].sort(byStart);
  lane.spend = sumSpend(lane.runs.map((run) => run.info.spend));
}

/** The lanes that a wait is for. */
export function awaited({ lane, start, end }) {
  const open = lane.requests.filter((request) => request.start < end && request.settled > start);
  return [...new Set(open.map((request) => request.to))];
}

/** Where the picture ends. */
export function endOf({ live, moments }) {
  return live ? Math.max(Date.now() / 1000, moments.at(-1)) : moments.at(-1);
}
