// The box for messages to a session, and for the answer to its question.
import { get, newKey, post } from "../api.js";
import { fill, h } from "../dom.js";
import { sessionName } from "../format.js";

/** By session: the unsent `text`, and the `attempt` whose outcome isn't known. They outlive a visit to another page. */
const drafts = new Map();
const NEW_LINE = "Shift+Enter for a new line";

export function composer(sessionId, { onSent }) {
  if (!drafts.has(sessionId)) drafts.set(sessionId, { text: "", attempt: null });
  const draft = drafts.get(sessionId);
  let session = null;
  let questionId = null;
  let sending = false;

  const input = h("textarea", { rows: 1, value: draft.text, enterkeyhint: "send", oninput: refresh, onkeydown });
  const followup = h("input", { type: "checkbox", onchange: refresh });
  const answering = h("input", { type: "checkbox", onchange: refresh });
  const followupOption = h("label", { title: "It waits for a run of its own" }, followup, "Send as a follow-up");
  const answerOption = h("label", null, answering, "Answer the question");
  const hint = h("span", { class: "aside composer-hint", id: "composer-hint" });
  const button = h("button", { class: "button primary", type: "submit" });
  const problem = h("p", { class: "error-text", role: "alert" });
  const bar = h("div", { class: "composer-bar" }, answerOption, followupOption, hint, button);
  const node = h("form", { class: "composer", onsubmit }, problem, h("div", { class: "composer-box" }, input, bar));
  input.setAttribute("aria-describedby", hint.id);

  function refresh() {
    draft.text = input.value;
    const name = sessionName(session);
    const closed = session.status === "closed";
    const label = answering.checked ? `Answer ${name}` : `Message ${name}`;
    input.setAttribute("aria-label", label);
    input.placeholder = closed ? "" : `${label}…`;
    input.disabled = closed;
    input.hidden = closed && !input.value;
    button.hidden = closed;
    button.disabled = sending || !input.value.trim();
    button.textContent = answering.checked ? "Answer" : "Send";
    answerOption.hidden = !questionId;
    followupOption.hidden = closed || answering.checked || (session.status === "idle" && !followup.checked);
    node.dataset.mode = closed ? "closed" : answering.checked ? "answer" : "message";
    hint.textContent = closed ? "This session is closed, and takes no more messages." : whatWillHappen();
    hint.classList.toggle("keys", hint.textContent === NEW_LINE);
  }

  function whatWillHappen() {
    if (answering.checked) return "Your answer wakes it.";
    if (session.mode === "daemon") return "It reads this at its next tick.";
    if (session.status === "paused") return "It reads this once it is resumed.";
    if (followup.checked) return "It reads this when its present work is done.";
    if (questionId) return "This won’t answer its question.";
    if (session.status === "running") return "It reads this before its next step.";
    return NEW_LINE;
  }

  function onkeydown(event) {
    // Safari ends a composition before its Enter arrives, and tells so only by the code 229.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    node.requestSubmit();
  }

  async function onsubmit(event) {
    event.preventDefault();
    const text = input.value;
    if (sending || !text.trim()) return;
    // The same text again is the same attempt, since the first may have arrived though its response didn't.
    if (draft.attempt?.text !== text) {
      draft.attempt = {
        text,
        key: newKey(),
        followup: followup.checked,
        answers: answering.checked && questionId,
      };
    }
    sending = true;
    fill(problem);
    refresh();
    try {
      await (draft.attempt.answers ? answer(draft.attempt) : send(session, draft.attempt));
      draft.attempt = null;
      if (input.value.startsWith(text)) input.value = input.value.slice(text.length);
      followup.checked = false;
      onSent();
    } catch (error) {
      const refused = error.status >= 400 && error.status < 500;
      if (refused) draft.attempt = null;
      fill(problem, refused ? `Not sent. ${error.message}` : `${error.message} Sending again is safe.`);
    }
    sending = false;
    refresh();
  }

  return {
    node,
    update(latest) {
      session = latest;
      const open = session.waits.find(({ reason }) => reason === "question")?.approval_id ?? null;
      // What was being typed before the question came isn't its answer.
      if (open !== questionId) answering.checked = Boolean(open) && !input.value.trim();
      questionId = open;
      refresh();
    },
    beginAnswer() {
      answering.checked = Boolean(questionId);
      refresh();
      input.focus();
    },
  };
}

function send({ id, agent }, { text, key, followup }) {
  const body = { message: text, session_id: id, followup, wait: "none" };
  return post(`/agents/${encodeURIComponent(agent)}/chat`, body, { headers: { "Idempotency-Key": key } });
}

async function answer({ text, answers }) {
  const path = `/approvals/${encodeURIComponent(answers)}`;
  try {
    await post(`${path}/answer`, { message: text });
  } catch (error) {
    if (error.code !== "already_decided" || (await get(path)).reason !== text) throw error;
  }
}
