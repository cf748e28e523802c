// One session: its header, above its transcript.
import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { plural, sessionName, tokens } from "../format.js";
import { icon } from "../icons.js";
import { keyed, throttled } from "../live.js";
import { may } from "../me.js";
import { traceList } from "../screens/traces.js";
import { loadingState } from "../states.js";
import { loadSession, sessions, subscribe } from "../store.js";
import { mountTranscript } from "../transcript/view.js";
import { attempt, button, confirmFirst, dialog, errorLine, ownerBadge, spendFigure, stateBadge } from "../widgets.js";
import { activityOf, stateOf } from "./activity.js";
import { grow } from "./rows.js";

export async function mount(outlet, { id, signal }) {
  fill(outlet, loadingState());
  await loadSession(id, { signal });
  if (signal.aborted) return;
  const pane = h("div", { class: "pane" });
  fill(outlet, header(id, signal), pane);
  await mountTranscript(pane, { sessionId: id, signal });
}

function header(id, signal) {
  const errors = errorLine();
  const heading = h("div", { class: "session-heading" });
  const facts = h("div", { class: "session-facts" });
  const activity = h("div", { class: "session-activity" });
  const show = {
    heading: keyed(heading, renderHeading, { key: () => id }),
    facts: keyed(facts, renderFacts, { key: () => id }),
    activity: keyed(activity, renderActivity, { key: () => id }),
  };
  let node;

  const resume = button(
    "Resume",
    attempt(errors, () => post(`/sessions/${id}/resume`)),
    "primary",
  );
  const cancel = button("Cancel", () => askToCancel(node), "danger");
  const trace = h("a", { class: "button" }, icon("traces"), "Trace");
  const history = h(
    "button",
    { class: "button quiet", type: "button", title: "All its traces", onclick: () => listTraces(id, signal) },
    icon("clock"),
  );

  function draw() {
    if (signal.aborted) return;
    const { nodes } = grow(sessions);
    // A resync drops the old trees.
    if (!nodes.has(id)) return loadSession(id, { signal }).catch((error) => fill(errors, error.message));
    node = nodes.get(id);
    const { session, parent } = node;
    const { agent, instance_name, mode, branch, cwd, spend } = session;
    resume.hidden = !may("chat") || !hasPaused(node);
    cancel.hidden = !may("chat") || !node.active;
    trace.hidden = history.hidden = !session.trace_id;
    trace.href = `#/traces/${session.trace_id}`;
    show.heading([{ name: sessionName(session), state: stateOf(session), owner: session.owner }]);
    const boss = parent && { id: parent.session.id, name: sessionName(parent.session) };
    show.facts([
      { agent: instance_name && agent, mode, branch, cwd, spend, boss, total: node.spend, helpers: node.size - 1 },
    ]);
    const approval = session.waits.find((wait) => wait.approval_id)?.approval_id;
    show.activity([{ text: activityOf(session, draw), approval, title: session.title }]);
  }

  subscribe(throttled(draw, 100), { signal });
  draw();
  const back = h("a", { class: "button quiet back", href: "#/", title: "All sessions" }, icon("back"));
  const actions = h("div", { class: "actions" }, resume, cancel, trace, history);
  return h(
    "header",
    { class: "session-header" },
    h("div", { class: "session-top" }, back, heading, actions),
    activity,
    facts,
    errors,
  );
}

function hasPaused(node) {
  const queue = [node];
  for (const { session, children } of queue) {
    if (session.status === "paused") return true;
    for (const child of children) queue.push(child);
  }
  return false;
}

function renderHeading({ name, state, owner }) {
  return h("div", null, h("h1", { class: "truncate" }, name), stateBadge(state), ownerBadge({ owner }));
}

function renderFacts({ agent, mode, branch, cwd, spend, boss, total, helpers }) {
  const facts = [
    boss && ["Helper of ", h("a", { href: `#/sessions/${boss.id}` }, boss.name)],
    agent,
    { task: "Task", daemon: "Daemon" }[mode],
    branch ? h("code", null, branch) : cwd !== "." && h("code", null, cwd),
    `${tokens(spend.tokens)} tokens`,
    spend.cost_usd > 0 && spendFigure(spend),
    helpers > 0 && [spendFigure(total), ` with ${plural(helpers, "helper")}`],
  ];
  return h(
    "p",
    { class: "facts" },
    facts.filter(Boolean).map((fact) => h("span", null, fact)),
  );
}

/** Never empty, so that the transcript doesn't jump as work starts and ends. */
function renderActivity({ text, approval, title }) {
  return h(
    "p",
    { class: [approval && "warn", !text && "muted"] },
    h("span", { class: "truncate", title: text }, text || title),
    approval && h("a", { href: `#/inbox/${approval}` }, "Review"),
  );
}

function askToCancel({ session, size }) {
  const whose =
    size > 1 ? `Its work stops now, and so does that of its ${plural(size - 1, "helper")}.` : "Its work stops now.";
  const question = {
    title: `Cancel ${sessionName(session)}?`,
    text: `${whose} The history stays.`,
    yes: "Stop the work",
    no: "Keep going",
  };
  confirmFirst(question, () => post(`/sessions/${session.id}/cancel`));
}

function listTraces(id, signal) {
  const close = h(
    "div",
    { class: "actions end" },
    button("Close", () => element.close()),
  );
  const element = dialog("Traces of this session", traceList(id, signal), close);
  signal.addEventListener("abort", () => element.close());
}
