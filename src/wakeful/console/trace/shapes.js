// Path data for the picture's marks, and the geometry of arrows. A point is [x, y].

const n = (value) => Math.round(value * 10) / 10;
const point = ([x, y]) => `${n(x)} ${n(y)}`;

export function bar(left, right, y, height) {
  const r = n(Math.min(5, (right - left) / 2));
  const [across, down] = [n(right - left - 2 * r), n(height - 2 * r)];
  const corner = (dx, dy) => `a${r} ${r} 0 0 1 ${dx * r} ${dy * r}`;
  return (
    `M${point([left + r, y - height / 2])}h${across}${corner(1, 1)}v${down}${corner(-1, 1)}` +
    `h${-across}${corner(-1, -1)}v${-down}${corner(1, -1)}z`
  );
}

export const dot = (x, y, r) => `M${point([x - r, y])}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

export const line = (points) => `M${points.map(point).join("L")}`;

/** An arrowhead at the last of `points`. */
export function head(points) {
  const [[fromX, fromY], [x, y]] = points.slice(-2);
  const angle = Math.atan2(y - fromY, x - fromX);
  const barb = (turn) => [x - 7 * Math.cos(angle + turn), y - 7 * Math.sin(angle + turn)];
  return `${line([barb(0.48), [x, y], barb(-0.48)])}z`;
}

/** Points along a curve that leaves and arrives upright, and is pushed sideways by `bow`. */
export function curve([x1, y1], [x2, y2], bow) {
  const reach = bow ? 0.3 : 0.75;
  const xs = [x1, x1 + bow, x2 + bow, x2];
  const ys = [y1, y1 + (y2 - y1) * reach, y2 - (y2 - y1) * reach, y2];
  const at = ([a, b, c, d], t) => (1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t * t * c + t ** 3 * d;
  const count = bow || Math.abs(x2 - x1) > 1 ? 32 : 2;
  return Array.from({ length: count + 1 }, (_, index) => [at(xs, index / count), at(ys, index / count)]);
}

/** The part of a straight line that is inside a box, or null. */
export function clip([x1, y1], [x2, y2], { left, right, top, bottom }) {
  let [enter, leave] = [0, 1];
  const narrow = (start, change, low, high) => {
    const a = (low - start) / change;
    const b = (high - start) / change;
    enter = Math.max(enter, Math.min(a, b));
    leave = Math.min(leave, Math.max(a, b));
  };
  // Along an axis on which the line doesn't move, the quotients are infinite: it is inside always, or never.
  narrow(x1, x2 - x1, left, right);
  narrow(y1, y2 - y1, top, bottom);
  return enter < leave ? [enter, leave].map((t) => [x1 + (x2 - x1) * t, y1 + (y2 - y1) * t]) : null;
}

export function distance([x, y], points) {
  let least = Infinity;
  for (let index = 1; index < points.length; index++) {
    const [[x1, y1], [x2, y2]] = [points[index - 1], points[index]];
    const [dx, dy] = [x2 - x1, y2 - y1];
    const t = Math.max(0, Math.min(1, ((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy || 1)));
    least = Math.min(least, Math.hypot(x - x1 - t * dx, y - y1 - t * dy));
  }
  return least;
}
