// The dialog that starts a chat or a task.
import { all, newKey, post } from "../api.js";
import { fill, h } from "../dom.js";
import { attempt, button, dialog, errorLine, segmented, textArea } from "../widgets.js";

const KINDS = {
  chat: "A conversation that stays open, for as many messages as you like.",
  task: "One job in the background, which ends with a result.",
};

/** What was typed and not sent, so that a stray Escape loses nothing. */
let draft = "";
let lastAgent = "assistant";

export async function openNew(kind) {
  const hint = h("p", { class: "muted small" }, KINDS[kind]);
  const agent = h("select", { class: "field", required: true });
  const about = h("p", { class: "muted small prose" });
  const message = textArea({ rows: 5, value: draft, placeholder: "What should it do?" });
  const limit = h("input", { class: "field", type: "number", min: 0.01, step: "any", placeholder: "Default" });
  const errors = errorLine();
  // The same form sent again, after an answer that was lost, starts nothing twice.
  let key = newKey();

  const oninput = () => {
    key = newKey();
    draft = message.value;
  };
  const onsubmit = attempt(errors, async () => {
    const path = `/agents/${encodeURIComponent(agent.value)}`;
    const budget = limit.value ? { budget_override: { max_cost_usd: limit.valueAsNumber } } : {};
    const options = { headers: { "Idempotency-Key": key } };
    const id =
      kind === "chat"
        ? (await post(`${path}/chat`, { message: message.value, wait: "none", ...budget }, options)).session_id
        : (await post(`${path}/tasks`, { input: message.value, ...budget }, options)).id;
    draft = "";
    lastAgent = agent.value;
    element.close();
    location.hash = `/sessions/${id}`;
  });
  const choose = (chosen) => {
    kind = chosen;
    hint.textContent = KINDS[kind];
  };

  const element = dialog(
    "Start something",
    h(
      "form",
      { class: "stack", onsubmit, oninput },
      segmented("Kind", { chat: "Chat", task: "Task" }, kind, choose),
      hint,
      h("div", { class: "field-pair" }, h("label", null, "Agent", agent), h("label", null, "Cost limit ($)", limit)),
      about,
      h("label", null, "Message", message),
      errors,
      h(
        "div",
        { class: "actions end" },
        button("Close", () => element.close()),
        h("button", { class: "button primary" }, "Start"),
      ),
    ),
  );
  message.focus();

  try {
    const agents = await all("/agents");
    fill(
      agent,
      agents.map(({ name }) => h("option", { selected: name === lastAgent }, name)),
    );
    agent.onchange = () => fill(about, agents[agent.selectedIndex]?.description);
    agent.onchange();
  } catch (error) {
    errors.textContent = error.message;
  }
}
