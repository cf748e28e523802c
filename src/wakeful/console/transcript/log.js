// A window on a session's log: consecutive stored events, which can grow and shrink at either end.
import { get, stream } from "../api.js";

const PAGE = 120;
/** With this many events in hand, as in a hidden tab, new ones are only counted. They can be loaded later. */
const FULL = 1500;

export class Log {
  events = [];
  /** The seq of the latest event that the session is known to have. */
  head = 0;
  hasEarlier = false;
  /** By mail id, the `mail.queued` of all mail that isn't read yet, whether in the window or not. */
  unread = new Map();
  /** While `findUnread` is at work: the ids of mail that is known to be read. */
  #read = new Set();

  constructor(sessionId, signal) {
    this.path = `/sessions/${encodeURIComponent(sessionId)}`;
    this.signal = signal;
  }

  get last() {
    return this.events.at(-1)?.seq ?? 0;
  }

  get atEnd() {
    return this.last === this.head;
  }

  async open() {
    Object.assign(this, await this.#page(null));
    this.head = this.last;
    for (const event of this.events) this.#track(event);
  }

  /** Streams what comes after `head`. Each stored event reaches `onEvent` once, whatever the connection does. */
  follow({ onEvent, onState }) {
    return stream(`${this.path}/events`, {
      lastEventId: String(this.head),
      signal: this.signal,
      onState,
      onEvent: (event) => {
        if (event.seq) {
          if (this.atEnd && this.events.length < FULL) this.events.push(event);
          this.head = event.seq;
          this.#track(event);
        }
        onEvent(event);
      },
    });
  }

  async catchUp() {
    if (this.head - this.last <= PAGE) await this.loadLater();
    else Object.assign(this, await this.#page(this.head + 1));
  }

  async loadEarlier() {
    const { events, hasEarlier } = await this.#page(this.events[0].seq);
    Object.assign(this, { events: [...events, ...this.events], hasEarlier });
  }

  async loadLater() {
    // Never past `head`, or the stream would bring the same events again.
    const { events } = await this.#page(Math.min(this.last + PAGE, this.head) + 1);
    this.events.push(...events.filter(({ seq }) => seq > this.last));
  }

  /** Forgets the events before `from`, and from `to` on. Not to be called during a load. */
  keep(from, to) {
    this.hasEarlier ||= from > this.events[0].seq;
    this.events = this.events.filter(({ seq }) => seq >= from && seq < to);
  }

  /** Searches backwards for unread mail that came before the window, for as long as the session counts more of it. */
  async findUnread() {
    let { events, hasEarlier } = this;
    while (hasEarlier && (await get(this.path, { signal: this.signal })).unread > this.unread.size) {
      ({ events, hasEarlier } = await this.#page(events[0].seq, 1000));
      for (const event of events) this.#track(event);
    }
    this.#read = null;
  }

  #track(event) {
    if (event.type === "mail.read") {
      this.unread.delete(event.mail_id);
      this.#read?.add(event.mail_id);
    } else if (event.type === "mail.queued" && event.state === "queued" && !this.#read?.has(event.mail_id)) {
      this.unread.set(event.mail_id, event);
    }
  }

  async #page(before, limit = PAGE) {
    const { items, next } = await get(`${this.path}/log`, { query: { before, limit }, signal: this.signal });
    return { events: items.reverse(), hasEarlier: next !== null };
  }
}
