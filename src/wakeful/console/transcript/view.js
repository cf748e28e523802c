// A session's transcript, live, with a box to message it.
import { fill, h } from "../dom.js";
import { plural } from "../format.js";
import { may } from "../me.js";
import { emptyState, errorState, loadingState } from "../states.js";
import { loadSession, sessions, subscribe } from "../store.js";
import { composer } from "./composer.js";
import { textButton } from "./controls.js";
import { Draft } from "./draft.js";
import { entriesOf, isRunning } from "./entries.js";
import { Log } from "./log.js";
import { Rows } from "./rows.js";
import { Viewport } from "./viewport.js";

/** Rows far off screen are dropped once the window has this many events. */
const WINDOW_EVENTS = 400;
const SHOWN_UNREAD = 50;

/** Fills `element`, which must have a height of its own, until `signal` aborts. */
export async function mountTranscript(element, { sessionId, signal }) {
  fill(element, loadingState());
  const log = new Log(sessionId, signal);
  let session;
  try {
    [session] = await Promise.all([loadSession(sessionId, { signal }), log.open()]);
  } catch (error) {
    if (!signal.aborted)
      fill(
        element,
        errorState(error, () => mountTranscript(element, { sessionId, signal })),
      );
    return;
  }
  if (!signal.aborted) new Transcript(element, session, log, signal).start();
}

class Transcript {
  #draft = new Draft();
  #list = h("div", { class: "entries" });
  #mailbox = h("div", { class: "entries mailbox" });
  #overflow = h("p", { class: "aside" });
  #blank = emptyState("No messages yet", may("chat") && "Write below to give this session its first job.");
  #problem = h("p", { class: "error-text transcript-problem", role: "alert" });
  #news = h("p", { class: "visually-hidden", role: "status" });
  #jump = h("button", { class: "button jump", type: "button", onclick: () => this.#toEnd() }, "↓ Latest");
  #frame = null;
  #changed = true;
  #loading = false;
  #failed = false;
  #calling = false;

  constructor(element, session, log, signal) {
    Object.assign(this, { session, log, signal });
    const page = h(
      "div",
      { class: "transcript-page" },
      this.#blank,
      this.#list,
      this.#draft.node,
      this.#mailbox,
      this.#overflow,
    );
    // Not live itself, or every token and every older page would be read out: `#news` tells what is new.
    const scroller = h(
      "div",
      { class: "transcript-scroll", role: "log", "aria-live": "off", "aria-label": "Transcript", tabindex: 0 },
      page,
    );
    const atEnd = () => log.atEnd;
    this.viewport = new Viewport(scroller, this.#list, { atEnd, onMove: () => this.#schedule(), signal });
    this.composer = composer(session.id, { onSent: () => this.#toEnd() });
    this.rows = new Rows({
      signal,
      atEnd,
      steadily: (change) => this.viewport.steadily(change),
      beginAnswer: this.composer.beginAnswer,
      onFocusLost: () => scroller.focus({ preventScroll: true }),
    });
    const foot = h("div", { class: "transcript-foot" }, this.#jump, this.#problem, may("chat") && this.composer.node);
    fill(element, h("div", { class: "transcript" }, scroller, foot, this.#news));
  }

  start() {
    const { log, signal } = this;
    const showSession = () => {
      this.session = sessions.get(this.session.id) ?? this.session;
      this.composer.update(this.session);
      this.#schedule();
    };
    showSession();
    subscribe(
      (changed, { resync }) => {
        if (resync || changed.some(({ id }) => id === this.session.id)) showSession();
      },
      { signal },
    );
    log.follow({ onEvent: (event) => this.#take(event), onState: (state, error) => this.#connection(state, error) });
    this.#paint();
    this.#settle(log.findUnread());
  }

  #take(event) {
    this.#draft.take(event);
    this.#changed ||= Boolean(event.seq);
    const news = spoken(event);
    if (news) this.#news.textContent = news;
    this.#schedule();
  }

  #connection(state, error) {
    if (state === "open") this.#retry();
    else if (state === "reconnecting") this.#draft.reset("…");
    else fill(this.#problem, `This transcript is no longer live. ${error.message}`);
    this.#schedule();
  }

  #toEnd() {
    this.viewport.toEnd();
    this.#schedule();
  }

  #schedule() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      if (!this.signal.aborted) this.#paint();
    });
  }

  #paint() {
    const { log, viewport } = this;
    if (!this.#loading && log.events.length > WINDOW_EVENTS) {
      const count = log.events.length;
      log.keep(...viewport.worthKeeping());
      this.#changed ||= log.events.length < count;
    }
    viewport.steadily(() => {
      if (this.#changed) this.#showEntries();
      const running = isRunning(log.events) ?? this.session.status === "running";
      this.#draft.paint(log.atEnd && running && !this.#calling);
    });
    this.#jump.hidden = viewport.following;
    this.#loadWhatIsNear();
  }

  #showEntries() {
    const { entries, mailbox } = entriesOf(this.log);
    this.rows.show([this.#list, entries], [this.#mailbox, mailbox.slice(-SHOWN_UNREAD)]);
    fill(
      this.#overflow,
      mailbox.length > SHOWN_UNREAD && `And ${plural(mailbox.length - SHOWN_UNREAD, "earlier unread message")}`,
    );
    this.#blank.hidden = entries.length + mailbox.length > 0 || this.log.hasEarlier;
    this.#calling = entries.some(({ running }) => running);
    this.#changed = false;
  }

  async #loadWhatIsNear() {
    const { log, viewport } = this;
    if (this.#loading || this.#failed) return;
    let load = null;
    if (!log.atEnd && viewport.following) load = log.catchUp();
    else if (!log.atEnd && viewport.nearBottom) load = log.loadLater();
    else if (log.hasEarlier && viewport.nearTop) load = log.loadEarlier();
    if (!load) return;
    this.#loading = true;
    await this.#settle(load);
    this.#loading = false;
  }

  async #settle(load) {
    try {
      await load;
    } catch (error) {
      this.#failed = true;
      fill(
        this.#problem,
        `Couldn’t load more. ${error.message} `,
        textButton("Try again", () => this.#retry()),
      );
    }
    this.#changed = true;
    this.#schedule();
  }

  #retry() {
    this.#failed = false;
    fill(this.#problem);
    this.#schedule();
  }
}

/** What a screen reader is told of an event. */
function spoken(event) {
  if (event.type === "chat.iteration") return event.text?.slice(0, 500);
  if (event.type === "mail.queued" && event.from_name) return `Mail from ${event.from_name}: ${event.preview}`;
  if (event.type === "approval.requested") return `Waiting for you: ${event.preview}`;
  if (event.type === "session.stopped") return `Stopped: ${event.reason.slice(0, 500)}`;
  return null;
}
