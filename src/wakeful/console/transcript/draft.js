// The step that the model is writing now. It is made of live events, and gives way to the stored step.
import { fill, h } from "../dom.js";
import { duration } from "../format.js";
import { fold } from "./controls.js";
import { longText } from "./long-text.js";

const ENDINGS = /^(?:chat\.iteration|run\.|context\.compacted|usage\.charged)/;

export class Draft {
  node = h("div", { class: "step draft" });
  #status = h("p", { class: "working" });

  constructor() {
    this.reset("…");
  }

  /** `opening` goes before the text: deltas aren't stored, so a call that is joined midway lacks its start. */
  reset(opening = "") {
    this.opening = opening;
    this.unwritten = { text: "", reasoning: "" };
    this.text = this.reasoning = this.retry = null;
    this.stale = true;
  }

  take(event) {
    if (ENDINGS.test(event.type)) this.reset();
    else if (event.type === "model.retry") {
      this.reset();
      this.retry = `Trying the model again in ${duration(event.delay_seconds)}. ${event.reason.slice(0, 500)}`;
    } else if (event.type.endsWith(".delta")) {
      this.unwritten[event.type.split(".")[0]] += this.opening + event.text;
      this.opening = "";
      this.retry = null;
    }
  }

  /** `thinking`: a model call is under way, whether or not it has written anything. */
  paint(thinking) {
    if (this.stale) fill(this.node, this.#status);
    this.stale = false;
    const { text, reasoning } = this.unwritten;
    this.unwritten = { text: "", reasoning: "" };
    if (reasoning) this.#writeReasoning(reasoning);
    if (text && !this.text) {
      this.text = longText("");
      this.#status.before(this.text.element);
    }
    if (text) this.text.write(text);
    const status = this.retry ?? (this.text ? "Writing" : "Thinking");
    if (this.#status.textContent !== status) this.#status.textContent = status;
    this.node.hidden = !thinking;
  }

  #writeReasoning(more) {
    if (!this.reasoning) {
      this.reasoning = longText("");
      const { element } = this.reasoning;
      this.node.prepend(fold("reasoning", "Reasoning", () => element));
    }
    this.reasoning.write(more);
  }
}
