// The pointer, the wheel and the keyboard on the picture.
import { clamp } from "./spans.js";

const DRAG_PIXELS = 5;
export const ZOOM_STEP = 2;

export function listen(chart) {
  const { plot } = chart;
  const pointOf = (event) => {
    const { left, top } = plot.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  const itemUnder = (event) => chart.itemAt(pointOf(event), event.pointerType === "touch" ? 20 : 8);
  const pressed = new Map();
  let dragged = false;

  plot.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    pressed.set(event.pointerId, event.clientX);
    plot.setPointerCapture(event.pointerId);
    dragged = pressed.size > 1;
  });
  plot.addEventListener("pointermove", (event) => {
    if (!pressed.has(event.pointerId)) return chart.hover(itemUnder(event));
    const before = pressed.get(event.pointerId);
    dragged ||= Math.abs(event.clientX - before) > DRAG_PIXELS;
    if (!dragged) return;
    const other = [...pressed].find(([id]) => id !== event.pointerId)?.[1];
    const spread = (x) => Math.max(Math.abs(x - other), 20);
    if (other === undefined) chart.pan(before - event.clientX);
    else chart.zoom(spread(event.clientX) / spread(before), pointOf({ clientX: other })[0]);
    pressed.set(event.pointerId, event.clientX);
  });
  plot.addEventListener("pointerup", (event) => {
    if (pressed.delete(event.pointerId) && !dragged) chart.select(itemUnder(event));
  });
  plot.addEventListener("pointercancel", (event) => pressed.delete(event.pointerId));
  plot.addEventListener("pointerleave", () => chart.hover(null));
  plot.addEventListener("dblclick", (event) => chart.zoom(ZOOM_STEP, pointOf(event)[0]));

  const onWheel = (event) => {
    const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) chart.zoom(2 ** (-clamp(event.deltaY, -50, 50) / 100), pointOf(event)[0]);
    else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) chart.pan(sideways);
    else return;
    event.preventDefault();
  };
  plot.addEventListener("wheel", onWheel, { passive: false });

  plot.addEventListener("focus", () => {
    if (plot.matches(":focus-visible") && !chart.selected) chart.goTo(chart.model.origin);
  });
  chart.element.addEventListener("focusout", ({ relatedTarget }) => {
    if (relatedTarget && !relatedTarget.closest(".trace-chart, .trace-zoom")) chart.select(null);
  });
  plot.addEventListener("keydown", (event) => {
    const action = !(event.ctrlKey || event.metaKey || event.altKey) && actions(chart)[event.key];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  });
}

function actions(chart) {
  const item = chart.selected ?? chart.model.origin;
  const { items, index, id } = item.lane;
  const along = (to) => chart.goTo(items[clamp(to, 0, items.length - 1)]);
  const across = (step) => {
    const lanes = chart.model.lanes.filter((lane) => lane.items.length && (lane.index - index) * step > 0);
    const lane = (step > 0 ? lanes : lanes.reverse()).slice(0, Math.abs(step)).at(-1);
    const away = (other) => Math.abs(other.start - item.start);
    if (lane) chart.goTo(lane.items.reduce((a, b) => (away(b) < away(a) ? b : a)));
  };
  return {
    ArrowLeft: () => along(items.indexOf(item) - 1),
    ArrowRight: () => along(items.indexOf(item) + 1),
    Home: () => along(0),
    End: () => along(Infinity),
    ArrowUp: () => across(-1),
    ArrowDown: () => across(1),
    PageUp: () => across(-10),
    PageDown: () => across(10),
    "+": () => chart.zoom(ZOOM_STEP),
    "=": () => chart.zoom(ZOOM_STEP),
    "-": () => chart.zoom(1 / ZOOM_STEP),
    0: () => chart.fit(),
    Escape: () => chart.select(null),
    Enter: () => location.assign(`#/sessions/${id ?? chart.model.origin.to.id}`),
  };
}
