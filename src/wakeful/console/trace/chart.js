// The picture: its elements, what part of the trace is in view, and what is selected.
import { fill, h, svg } from "../dom.js";
import { drawAxis } from "./axis.js";
import { createDetails } from "./details.js";
import { createLanes } from "./lanes.js";
import { endOf } from "./model.js";
import { findFolds, makeScale } from "./scale.js";
import { LAYERS, layOut, markAt, outline } from "./scene.js";
import { clamp } from "./spans.js";

const MARGIN = 22;
const SPARE_LANES = 4;
const SHORTEST_VIEW_SECONDS = 0.005;
const KEYS =
  "Left and right move along a lane, up and down between lanes. Plus and minus zoom. Enter opens the session.";

export class Chart {
  /** The times at the left and right edges, or null for the whole trace. */
  #window = null;
  #trueScale = false;
  #selected = null;
  #hovered = null;
  #request = 0;
  #timer = 0;
  #paths = new Map(LAYERS.map((layer) => [layer, svg("path", { class: layer })]));
  #lanes = createLanes();
  #details = createDetails();
  #ruler = svg("svg", { class: "trace-ruler", "aria-hidden": true });
  #backdrop = svg("g");
  #labels = svg("g");
  #outline = svg("path", { class: "outline" });
  #canvas = svg("svg", { "aria-hidden": true }, this.#backdrop, this.#outline, [...this.#paths.values()], this.#labels);

  /** `onDraw({folds, zoomed})` is called after each drawing. */
  constructor({ signal, onDraw }) {
    Object.assign(this, { signal, onDraw });
    const label = `The trace as a picture. ${KEYS}`;
    this.plot = h("div", { class: "trace-plot", tabindex: 0, role: "application", "aria-label": label }, this.#canvas);
    this.body = h("div", { class: "trace-body" }, this.plot, this.#lanes.element);
    const spend = h("div", { class: "trace-spend" }, h("span", null, "Tokens"), h("span", null, "Cost"));
    this.head = h("div", { class: "trace-head" }, h("div", { class: "trace-name" }, "Session"), this.#ruler, spend);
    this.scroller = h("div", { class: "trace-scroller", onscroll: () => this.#scrolled() }, this.head, this.body);
    this.element = h("div", { class: "trace-chart" }, this.scroller, this.#details.element);
    const resizes = new ResizeObserver(() => this.redraw());
    resizes.observe(this.scroller);
    signal.addEventListener("abort", () => resizes.disconnect());
  }

  get selected() {
    return this.#selected;
  }

  show(model) {
    const again = (item) => (item && model.items.find((each) => each.key === item.key)) ?? null;
    [this.model, this.#selected, this.#hovered] = [model, again(this.#selected), again(this.#hovered)];
    const roomy = model.lanes.length <= 6 && !matchMedia("(max-width: 760px)").matches;
    this.rowHeight = roomy ? 72 : model.lanes.length <= 12 ? 54 : 36;
    this.body.style.setProperty("--row", `${this.rowHeight}px`);
    this.body.style.setProperty("--lanes", model.lanes.length);
    this.#rescale();
  }

  setTrueScale(on) {
    [this.#trueScale, this.#window] = [on, null];
    this.#rescale();
  }

  #rescale() {
    const end = endOf(this.model);
    this.folds = findFolds(this.model, end);
    this.scale = makeScale(this.model.moments[0], end, this.#trueScale ? [] : this.folds);
    this.redraw();
  }

  /** The edges, as positions on the scale. */
  get #view() {
    return this.#window?.map((time) => this.scale.position(time)) ?? [0, 1];
  }

  get #pixels() {
    return this.plot.clientWidth - 2 * MARGIN;
  }

  #look(from, width) {
    const left = clamp(from, 0, 1 - width);
    this.#window = width < 0.999 ? [this.scale.time(left), this.scale.time(left + width)] : null;
    this.redraw();
  }

  /** Around the pixel `x`, or else the selection, or else the middle. */
  zoom(factor, x) {
    const [from, to] = this.#view;
    const fixed = x ?? (this.#selected && this.frame.x(this.#selected.start));
    const share = fixed === null ? 0.5 : clamp((fixed - MARGIN) / this.#pixels, 0, 1);
    const width = Math.min(1, Math.max((to - from) / factor, SHORTEST_VIEW_SECONDS * this.scale.perSecond));
    this.#look(from + share * (to - from - width), width);
  }

  pan(pixels) {
    const [from, to] = this.#view;
    this.#look(from + (pixels / this.#pixels) * (to - from), to - from);
  }

  fit() {
    this.#look(0, 1);
  }

  itemAt(point, reach) {
    return (this.scene && markAt(this.scene, point, reach, this.frame.barHeight)?.item) ?? null;
  }

  hover(item) {
    this.#hovered = item;
    this.plot.classList.toggle("pointing", Boolean(item));
    this.#drawSelection();
  }

  select(item) {
    this.#selected = item;
    this.hover(null);
  }

  /** Select an item, and bring its start into view. */
  goTo(item) {
    const [from, to] = this.#view;
    const at = this.scale.position(item.start);
    if (at < from || at > to) this.#look(at - (to - from) / 2, to - from);
    const top = item.lane.index * this.rowHeight;
    const room = this.scroller.clientHeight - this.head.offsetHeight - this.rowHeight;
    this.scroller.scrollTop = clamp(this.scroller.scrollTop, top - room, top);
    this.select(item);
  }

  /** The spare lanes cover a short scroll. */
  #scrolled() {
    if (this.frame?.lanes[0]?.index === this.#firstLane) this.#drawSelection();
    else this.redraw();
  }

  get #firstLane() {
    return Math.max(0, Math.round(this.scroller.scrollTop / this.rowHeight / SPARE_LANES) - 1) * SPARE_LANES;
  }

  redraw() {
    this.#request ||= requestAnimationFrame(() => {
      this.#request = 0;
      if (this.model && !this.signal.aborted && this.#pixels > 0) this.#draw();
    });
  }

  #measure() {
    const { rowHeight, scale, scroller } = this;
    const [from, to] = this.#view;
    const stretch = this.#pixels / (to - from);
    const first = this.#firstLane;
    const lanes = this.model.lanes.slice(first, first + Math.ceil(scroller.clientHeight / rowHeight) + 2 * SPARE_LANES);
    return {
      lanes,
      rowHeight,
      roomy: rowHeight > 40,
      barHeight: rowHeight > 60 ? 24 : rowHeight > 40 ? 20 : 16,
      box: {
        left: 0,
        right: this.plot.clientWidth,
        top: first * rowHeight,
        bottom: (first + lanes.length) * rowHeight,
      },
      x: (time) => MARGIN + (scale.position(time) - from) * stretch,
      y: (lane) => (lane.index + 0.5) * rowHeight,
    };
  }

  #draw() {
    const { model } = this;
    this.frame = this.#measure();
    this.scene = layOut(model, this.frame);
    const { right, top, bottom } = this.frame.box;
    this.#canvas.setAttribute("viewBox", `0 ${top} ${right} ${bottom - top}`);
    Object.assign(this.#canvas.style, { top: `${top}px`, height: `${bottom - top}px` });
    this.#canvas.classList.toggle("crowded", this.scene.crowded);
    for (const [layer, path] of this.#paths) path.setAttribute("d", this.scene.paths.get(layer) ?? "");
    const labels = this.scene.labels.map(({ kind, text, x, y }) => svg("text", { class: kind, x, y }, text));
    const { ruler, backdrop } = drawAxis(this.scale, this.#view, this.frame, model.live);
    fill(this.#labels, labels);
    fill(this.#ruler, ruler);
    fill(this.#backdrop, backdrop);
    this.#lanes.show(this.frame.lanes, model);
    this.#drawSelection();
    this.onDraw({ folds: this.folds, zoomed: Boolean(this.#window) });

    // Time moves on by itself. It is drawn smoothly only while that can be seen, and is cheap.
    clearTimeout(this.#timer);
    const last = this.scale.pieces.at(-1);
    const smooth = model.items.length < 300 && !last.folded && last.end - last.start < 120;
    const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
    if (model.live) this.#timer = setTimeout(() => this.#rescale(), smooth && !calm ? 40 : 1000);
  }

  #drawSelection() {
    if (!this.frame) return;
    const item = this.#hovered ?? this.#selected;
    const shape = item && outline(item, this.frame);
    this.#outline.setAttribute("d", shape?.path ?? "");
    if (!shape) return this.#details.hide();
    const [plot, chart] = [this.plot.getBoundingClientRect(), this.element.getBoundingClientRect()];
    const [x, y] = [plot.left - chart.left + shape.anchor[0], plot.top - chart.top + shape.anchor[1]];
    this.#details.show(item, { x, y: clamp(y, 0, chart.height), scale: this.scale, pinned: item === this.#selected });
  }
}
