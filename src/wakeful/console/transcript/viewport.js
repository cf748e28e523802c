// Scrolling: stays at the end while the reader is there, and otherwise keeps what they are reading in place.

const AT_END_PX = 24;
/** More is loaded when an edge is this many screens away, and rows are dropped only when they are much further. */
const NEAR_SCREENS = 1.5;
const FAR_SCREENS = 6;

export class Viewport {
  following = true;
  #top = 0;

  /** `rows` is the element whose children are the entries. `atEnd()` tells whether they reach the log's end. */
  constructor(scroller, rows, { atEnd, onMove, signal }) {
    Object.assign(this, { scroller, rows });
    scroller.addEventListener("scroll", () => {
      if (this.#below < AT_END_PX && atEnd()) this.following = true;
      else if (scroller.scrollTop < this.#top) this.following = false;
      this.#top = scroller.scrollTop;
      onMove();
    });
    // What the reader unfolds must not be scrolled away from them.
    scroller.addEventListener("click", ({ target }) => {
      if (target.closest("details:not([open]) > summary, .long-footer")) this.following = false;
    });
    const resizes = new ResizeObserver(() => {
      if (this.following) this.toEnd();
      else if (this.#below < AT_END_PX && atEnd()) this.following = true;
      onMove();
    });
    for (const element of [scroller, scroller.firstElementChild]) resizes.observe(element);
    signal.addEventListener("abort", () => resizes.disconnect());
  }

  get #below() {
    const { scrollHeight, scrollTop, clientHeight } = this.scroller;
    return scrollHeight - scrollTop - clientHeight;
  }

  get nearTop() {
    return this.scroller.scrollTop < this.scroller.clientHeight * NEAR_SCREENS;
  }

  get nearBottom() {
    return this.#below < this.scroller.clientHeight * NEAR_SCREENS;
  }

  toEnd() {
    this.following = true;
    this.#scrollTo(this.scroller.scrollHeight);
  }

  /** Makes a change to the page without moving what is on screen. Safari has no scroll anchoring of its own. */
  steadily(change) {
    const first = this.following ? null : this.#rowAt(this.scroller.scrollTop);
    // Two, as the change may replace one of them.
    const anchors = [first, first?.nextSibling].filter(Boolean).map((row) => ({ row, top: row.offsetTop }));
    change();
    const anchor = anchors.find(({ row }) => row.isConnected);
    const shift = anchor ? anchor.row.offsetTop - anchor.top : 0;
    if (this.following) this.toEnd();
    else if (shift) this.#scrollTo(this.scroller.scrollTop + shift);
  }

  /** The seqs from which, and up to which, rows are worth keeping. */
  worthKeeping() {
    const { scrollTop, clientHeight } = this.scroller;
    const margin = clientHeight * FAR_SCREENS;
    const [first, last] = [this.#rowAt(scrollTop - margin), this.#rowAt(scrollTop + clientHeight + margin)];
    return [first?.previousSibling ? first.seq : 0, last ? last.seq + 1 : Infinity];
  }

  #rowAt(top) {
    return [...this.rows.children].find((row) => row.offsetTop + row.offsetHeight > top);
  }

  #scrollTo(top) {
    this.scroller.scrollTop = top;
    this.#top = this.scroller.scrollTop;
  }
}
