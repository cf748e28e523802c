// Lays out the part of a trace that is in view. All marks of a kind share one path, so that thousands stay cheap.
import { duration, plural } from "../format.js";
import { bar, clip, curve, distance, dot, head, line } from "./shapes.js";
import { MAIL, RUNS, waitingFor } from "./words.js";

const CHARACTER_PIXELS = 6.4;
const CURVED_LANES = 8;
const CROWD = 60;
const STUB_PIXELS = 16;
const SHEAF_PIXELS = 30;
const WAKE_RADIUS = 5;
const LABEL_CLEARANCE = 7;

/** The paths' classes, from back to front. */
export const LAYERS = [
  "wait",
  "wait person",
  ...Object.keys(RUNS).map((state) => `run ${state}`),
  "blocked",
  "blocked person",
  ...Object.keys(MAIL).flatMap((kind) => [`mail ${kind}`, `head ${kind}`]),
  "halo",
  "wake",
];

/**
 * `frame`: `x(time)` and `y(lane)` in pixels, the `box` to fill, the `lanes` in it, and the `barHeight`.
 * Returns `paths` by layer, `labels`, and `marks`: what can be pointed at.
 */
export function layOut(model, frame) {
  const scene = { paths: new Map(), labels: [], marks: [] };
  const arrows = addArrows(scene, model.mail, frame);
  for (const lane of frame.lanes) addLane(scene, lane, frame);
  if (!scene.crowded && frame.roomy) labelArrows(scene, arrows, frame);
  return scene;
}

function add(scene, layer, path) {
  scene.paths.set(layer, (scene.paths.get(layer) ?? "") + path);
}

/** A run's or wait's ends, cut a little outside the box. */
function extent(item, { x, box }) {
  const [start, end] = [x(item.start), x(item.end)];
  if (end < box.left || start > box.right) return null;
  const left = Math.max(start, box.left - 10);
  return { left, right: Math.min(Math.max(end, left + 3), box.right + 10) };
}

function addLane(scene, lane, frame) {
  const { box, barHeight } = frame;
  const y = frame.y(lane);
  const label = (kind, { left, right }, ...choices) => {
    const [from, to] = [Math.max(left, box.left), Math.min(right, box.right)];
    const text = choices.find((choice) => choice.length * CHARACTER_PIXELS + 22 < to - from);
    if (text) scene.labels.push({ kind, text, x: (from + to) / 2, y: kind === "wait" ? y - 10 : y });
  };
  const inRuns = lane.waits.filter((wait) => !wait.idle);
  let drawnTo = -Infinity;
  for (const run of lane.runs) {
    const at = extent(run, frame);
    if (!at) continue;
    scene.marks.push({ item: run, y, ...at });
    if (at.right < drawnTo + 2 && run.state === "completed") continue;
    drawnTo = at.right;
    add(scene, `run ${run.state}`, bar(at.left, at.right, y, barHeight));
    if (run.woken) {
      add(scene, "halo", dot(at.left, y, WAKE_RADIUS + 4));
      add(scene, "wake", dot(at.left, y, WAKE_RADIUS));
    }
    if (at.right - at.left < 40 || inRuns.some((wait) => wait.start < run.end && wait.end > run.start)) continue;
    const brief = run.state === "completed" ? duration(run.end - run.start) : run.state;
    label(run.state, at, `${brief} · ${plural(run.info.steps, "step")}`, brief);
  }
  for (const wait of lane.waits) {
    const at = extent(wait, frame);
    if (!at || at.right - at.left <= 3) continue;
    scene.marks.push({ item: wait, y, ...at });
    const forPerson = wait.approval || lane.requests.some((mail) => mail.question && mail.settled === wait.end);
    const shape = wait.idle ? line([at.left, at.right].map((x) => [x, y])) : bar(at.left, at.right, y, barHeight - 3);
    const layer = `${wait.idle ? "wait" : "blocked"}${forPerson ? " person" : ""}`;
    add(scene, layer, shape);
    if (lane.id && at.right - at.left > 60)
      label(wait.idle ? "wait" : layer, at, waitingFor(wait), waitingFor(wait, 1), "waiting");
  }
}

/** Where an arrow is, or null if it is out of view. */
function route(mail, { x, y, box, barHeight }) {
  const [fromY, toY] = [y(mail.lane), y(mail.to)];
  if (Math.max(fromY, toY) < box.top || Math.min(fromY, toY) > box.bottom) return null;
  const lanesDown = mail.to.index - mail.lane.index;
  const edge = (lane) => (Math.sign(lanesDown) || 1) * (lane.id ? barHeight / 2 + 1 : 4);
  const from = [x(mail.start), fromY + edge(mail.lane)];
  const to = [x(mail.arrival), toY - edge(mail.to)];
  if (to[0] - from[0] < 6) to[0] = from[0]; // So slight a slant would look like a flaw.
  const visible = clip(from, to, box);
  if (!visible) return null;
  const across = to[0] - from[0];
  const far = Math.abs(lanesDown) > CURVED_LANES || across > 2 * box.right;
  // An upright arrow swings out, so as not to run through the ends of the bars that it passes.
  const bow = across < 12 && Math.abs(lanesDown) > 1 ? -Math.sign(lanesDown) * (12 + 2 * Math.abs(lanesDown)) : 0;
  return { item: mail, from, to, far, points: far ? visible : curve(from, to, bow) };
}

function addArrows(scene, allMail, frame) {
  const { box } = frame;
  const inView = ([x, y]) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
  const arrows = allMail.map((mail) => route(mail, frame)).filter(Boolean);
  const drawn = new Set();
  const draw = (item, points) => {
    const [start, end] = [points[0], points.at(-1)];
    const place = `${item.kind} ${start[0] >> 2} ${start[1] >> 2} ${end[0] >> 2} ${end[1] >> 2}`;
    if (drawn.has(place)) return false;
    drawn.add(place);
    add(scene, `mail ${item.kind}`, line(points));
    scene.marks.push({ item, points });
    return true;
  };
  scene.crowded = arrows.length > CROWD;
  for (const { item, from, to, far, points } of arrows) {
    const heads = `head ${item.kind}`;
    if (!(far && scene.crowded)) {
      if (draw(item, points)) add(scene, heads, (inView(to) ? head(points) : "") + dot(...from, 1.5));
      continue;
    }
    // In a crowd, long arrows would hide the lanes between their ends. Each is drawn whole when it is pointed at.
    const stub = Math.sign(to[1] - from[1]) * STUB_PIXELS;
    const [tail, tip] = [
      [from, [from[0], from[1] + stub]],
      [[to[0], to[1] - stub], to],
    ];
    if (inView(from) && draw(item, tail)) add(scene, heads, dot(...from, 1.5));
    if (inView(to) && draw(item, tip)) add(scene, heads, head(tip));
  }
  return arrows;
}

/** Each arrow's kind, between its sender's lane and the next, on a side where nothing else is. */
function labelArrows(scene, arrows, { box, y, rowHeight }) {
  const widthOf = (text) => text.length * CHARACTER_PIXELS;
  for (const { item, points } of arrows) {
    const text = MAIL[item.kind].replace(" reply", "").toLowerCase();
    const height = y(item.lane) + (Math.sign(item.to.index - item.lane.index) * rowHeight) / 2;
    const [x] = points.reduce((a, b) => (Math.abs(a[1] - height) < Math.abs(b[1] - height) ? a : b));
    const half = widthOf(text) / 2;
    // One word does for a sheaf of like arrows.
    if (scene.labels.some((o) => o.text === text && o.y === height && Math.abs(o.x - x) < half + SHEAF_PIXELS))
      continue;
    const across = (middle) => Array.from({ length: text.length + 1 }, (_, n) => middle - half + n * CHARACTER_PIXELS);
    const isFree = ([middle, level]) =>
      middle - half > box.left &&
      middle + half < box.right &&
      scene.labels.every((o) => Math.abs(o.y - level) > 13 || Math.abs(o.x - middle) > half + widthOf(o.text) / 2) &&
      arrows.every((o) => across(middle).every((at) => distance([at, level], o.points) > LABEL_CLEARANCE));
    const place = [
      [x + half + 8, height],
      [x - half - 8, height],
      [x + half + 14, height],
    ].find(isFree);
    if (place) scene.labels.push({ kind: `kind ${item.kind}`, text, x: place[0], y: place[1] });
  }
}

/** The mark at a point, or within `reach` of it. Of several, the nearest, and then the thinnest. */
export function markAt({ marks }, [x, y], reach, barHeight) {
  let [best, least] = [null, reach];
  for (const mark of marks) {
    const outside = () =>
      Math.hypot(Math.max(mark.left - x, x - mark.right, 0), Math.max(Math.abs(y - mark.y) - barHeight / 2, 0));
    const away = mark.points ? distance([x, y], mark.points) : outside() + (mark.item.type === "run" ? 2 : 1);
    if (away < least) [best, least] = [mark, away];
  }
  return best;
}

/** An item's outline and the point to hang its details on, or null if it is out of view. */
export function outline(item, frame) {
  if (item.type === "mail") {
    const points = route(item, frame)?.points;
    return points ? { path: line(points), anchor: points[(points.length - 1) >> 1] } : null;
  }
  const [at, y] = [extent(item, frame), frame.y(item.lane)];
  return at && { path: bar(at.left - 3, at.right + 3, y, frame.barHeight + 6), anchor: [(at.left + at.right) / 2, y] };
}
