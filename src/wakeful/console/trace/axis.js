// The ruler above the picture, and the grid and folds behind it.
import { svg } from "../dom.js";
import { duration } from "../format.js";
import { ticks } from "./scale.js";

const LABEL_PIXELS = 6.4;

/** Returns the children of the `ruler` and of the `backdrop`. */
export function drawAxis(scale, [from, to], { x, box }, live) {
  const [ruler, backdrop, taken] = [[], [], []];
  const label = (text, middle, kind) => {
    const half = (text.length * LABEL_PIXELS) / 2 + 4;
    const at = Math.max(half, Math.min(box.right - half, middle));
    if (taken.some(([left, right]) => at + half > left && at - half < right)) return;
    taken.push([at - half, at + half]);
    ruler.push(svg("text", { class: kind, x: at, y: 17 }, text));
  };
  const upright = (at) => `M${Math.round(at) + 0.5} ${box.top}V${box.bottom}`;

  let [bands, edges] = ["", ""];
  for (const piece of scale.pieces) {
    const [left, right] = [Math.max(x(piece.start), -1), Math.min(x(piece.end), box.right + 1)];
    if (!piece.folded || right <= left) continue;
    bands += `M${left} ${box.top}H${right}V${box.bottom}H${left}z`;
    edges += upright(left) + upright(right);
    label(`‹ ${duration(piece.end - piece.start)} ›`, (left + right) / 2, "fold");
  }
  backdrop.push(svg("path", { class: "fold", d: bands }), svg("path", { class: "fold-edge", d: edges }));

  if (live && x(scale.end) <= box.right) {
    label("now", x(scale.end), "now");
    backdrop.push(svg("path", { class: "now", d: upright(x(scale.end)) }));
  }
  const marks = ticks(scale, from, to, box.right);
  for (const tick of marks) label(tick.label, x(tick.time), "tick");
  backdrop.unshift(svg("path", { class: "grid", d: marks.map((tick) => upright(x(tick.time))).join("") }));
  if (to - from < 1) {
    const [left, width] = [from * box.right, Math.max((to - from) * box.right, 6)];
    ruler.push(svg("rect", { class: "extent", x: left, y: 30, width, height: 3, rx: 1.5 }));
  }
  return { ruler, backdrop };
}
