// What stands around the picture: the heading, the totals against the budget, the legend and the answer.
import { h, svg } from "../dom.js";
import { cost, dateTime, duration, plural, spend, tokens } from "../format.js";
import { endOf } from "./model.js";
import { bar, dot, head, line } from "./shapes.js";
import { MAIL, RUNS } from "./words.js";

const NEARLY_SPENT = 0.8;
const ENDINGS = { failed: ["Failed", "danger"], cancelled: ["Cancelled", ""], answered: ["Answered", "ok"] };

function stateOf({ live, items, origin }) {
  const open = items.filter((item) => item.end === Infinity);
  if (open.some((item) => item.approval || item.lane.requests.some((mail) => mail.question?.state === "pending"))) {
    return ["Needs you", "warn"];
  }
  if (open.some((item) => item.state === "running")) return ["Running", "accent"];
  if (live) return open.some((item) => item.state === "paused") ? ["Paused", "warn"] : ["Waiting", "accent"];
  return ENDINGS[origin.kind === "request" ? origin.receipt.state : origin.to.runs.at(-1)?.state] ?? ["Done", "ok"];
}

export function heading(model) {
  const { origin, trace } = model;
  const [state, tone] = stateOf(model);
  const facts = [dateTime(origin.start), plural(trace.runs.length, "run"), plural(trace.mail.length, "message")];
  return [
    h(
      "h1",
      { class: "truncate" },
      origin.kind === "notice" ? `A tick of ${origin.to.name}` : origin.receipt.text.slice(0, 200),
    ),
    h("span", { class: ["badge", tone] }, state),
    h("p", { class: "muted" }, facts.join(" · ")),
  ];
}

export function totals(model) {
  const { trace } = model;
  const { budget } = trace;
  const { limits } = budget;
  const count = (number) => number.toLocaleString("en");
  const unpriced = trace.unpriced_tokens > 0;
  const price = unpriced && !trace.cost_usd ? "–" : spend(trace);
  const noLimit = unpriced ? `${tokens(trace.unpriced_tokens)} tokens have no price` : "no limit";
  // A budget's clock skips waits for people, and is read only between steps, so its figure would contradict this one.
  const ofWork = (_used, limit) => `limit: ${duration(limit).replace(/ 0[ms]$/, "")} of work`;
  // Traces can share a budget, and then it has counted more than this one.
  const against = (format, own) => (used, limit) =>
    format(used) === format(own) ? `limit: ${format(limit)}` : `budget: ${format(used)} of ${format(limit)}`;
  const { length: sessions } = trace.sessions;
  return [
    total("Time", duration(endOf(model) - model.moments[0]), budget.wall_seconds, limits.max_wall_seconds, ofWork),
    total("Sessions", count(sessions), budget.sessions, limits.max_sessions, against(count, sessions)),
    total("Tokens", tokens(trace.tokens), budget.tokens, limits.max_tokens, against(tokens, trace.tokens)),
    total("Cost", price, budget.cost_usd, limits.max_cost_usd, against(cost, trace.cost_usd), noLimit),
  ];
}

function total(name, value, used, limit, note, otherwise = "no limit") {
  const limited = typeof limit === "number";
  const share = limited ? Math.min(1, used / limit || 0) : 0;
  return h(
    "div",
    null,
    h("dt", null, name),
    h("dd", { class: "trace-figure number" }, value),
    h(
      "dd",
      { class: "muted small" },
      h("i", { class: ["trace-meter", share >= NEARLY_SPENT && "high"], style: { "--share": share } }),
      limited ? note(used, limit) : otherwise,
    ),
  );
}

/** Only of what the picture has. */
export function legend({ items }) {
  const has = (test) => items.some(test);
  const stroke = [
    [1, 7],
    [23, 7],
  ];
  const entry = (name, paths) => {
    const shapes = Object.entries(paths).map(([kind, d]) => svg("path", { class: kind, d }));
    return h("li", null, svg("svg", { viewBox: "0 0 24 14", "aria-hidden": true }, shapes), name);
  };
  return [
    Object.entries(RUNS)
      .filter(([state]) => has((item) => item.state === state))
      .map(([state, name]) => entry(state === "completed" ? "Run" : name, { [`run ${state}`]: bar(1, 23, 7, 11) })),
    has((item) => item.idle) && entry("Waiting", { wait: line(stroke) }),
    has((item) => item.blocking) &&
      entry("Blocked on a reply", { "run completed": bar(1, 23, 7, 11), blocked: bar(8, 22, 7, 9) }),
    has((item) => item.approval) &&
      entry("Approval", { "run completed": bar(1, 23, 7, 11), "blocked person": bar(8, 22, 7, 9) }),
    has((item) => item.woken) && entry("Wake", { halo: dot(15, 7, 8), wake: dot(15, 7, 4.5) }),
    Object.entries(MAIL)
      .filter(([kind]) => has((item) => item.kind === kind))
      .map(([kind, name]) => entry(name, { [`mail ${kind}`]: line(stroke), [`head ${kind}`]: head(stroke) })),
  ];
}

export function answer({ answer: reply }) {
  if (!reply) return null;
  return [
    h("h2", null, `${MAIL[reply.kind]} from `, h("a", { href: `#/sessions/${reply.lane.id}` }, reply.lane.name)),
    h("p", null, reply.receipt.text.trim()),
  ];
}
