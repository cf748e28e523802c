// The time axis. It is linear, but for folds: long gaps between events, each drawn at one small width.
import { clock, duration } from "../format.js";
import { lastAtMost } from "./spans.js";

const FOLD_SHARE = 0.12;
const ALL_FOLDS_SHARE = 0.45;
const PRESENT_FOLD_WEIGHT = 3;
const IDLE_SECONDS = 1;
const QUIET_SECONDS = 600;
const TICK_PIXELS = 84;
const STEPS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30]
  .concat([1, 2, 5, 10, 15, 30].map((minutes) => minutes * 60))
  .concat([1, 2, 6, 12, 24, 168, 720, 8760].map((hours) => hours * 3600));

/** The gaps that would crowd out the rest: those in which nobody works, and very long ones inside a run. */
export function findFolds({ moments, work, trace }, end) {
  const [idle, quiet] = [[], []];
  let busy = 0;
  moments.forEach((start, index) => {
    const gap = { start, end: moments[index + 1] ?? end };
    // A wait that is still going on is the news, so it gets room for its label.
    gap.weight = index === moments.length - 1 ? PRESENT_FOLD_WEIGHT : 1;
    const seconds = gap.end - start;
    const working = work[lastAtMost(work, start, (span) => span.start)]?.end > start;
    if (!working && seconds >= IDLE_SECONDS) idle.push(gap);
    else if (seconds >= QUIET_SECONDS && trace.runs.length > 1) quiet.push(gap);
    else busy += seconds;
  });
  const longer = (gaps, seconds) => gaps.filter((gap) => gap.end - gap.start > seconds);
  return [...longer(idle, busy / 3), ...longer(quiet, busy * 10)].sort((a, b) => a.start - b.start);
}

/** Maps times to positions from 0 to 1, and back. */
export function makeScale(start, end, folds) {
  const pieces = [];
  let from = start;
  for (const fold of folds) {
    if (fold.start > from) pieces.push({ start: from, end: fold.start });
    pieces.push({ ...fold, folded: true });
    from = fold.end;
  }
  if (end > from || !pieces.some((piece) => !piece.folded))
    pieces.push({ start: from, end: Math.max(end, from + 1e-3) });

  const weight = folds.reduce((sum, fold) => sum + fold.weight, 0);
  const foldShare = Math.min(FOLD_SHARE, ALL_FOLDS_SHARE / weight);
  const seconds = pieces.reduce((sum, piece) => sum + (piece.folded ? 0 : piece.end - piece.start), 0);
  const perSecond = (1 - foldShare * weight) / seconds;
  let left = 0;
  for (const piece of pieces) {
    piece.left = left;
    piece.width = piece.folded ? foldShare * piece.weight : (piece.end - piece.start) * perSecond;
    left += piece.width;
  }
  const pieceAt = (value, key) => pieces[Math.max(0, lastAtMost(pieces, value, key))];
  return {
    start,
    end,
    pieces,
    perSecond,
    position(time) {
      const piece = pieceAt(time, (each) => each.start);
      return piece.left + (piece.width * (Math.min(time, end) - piece.start)) / (piece.end - piece.start);
    },
    time(position) {
      const piece = pieceAt(position, (each) => each.left);
      return piece.start + ((position - piece.left) / piece.width) * (piece.end - piece.start);
    },
  };
}

/** The ticks between two positions, `{time, label}`. After a fold, they count on from its end. */
export function ticks(scale, from, to, pixels) {
  const pixelsPerSecond = (scale.perSecond * pixels) / (to - from);
  const step = STEPS.find((seconds) => seconds * pixelsPerSecond >= TICK_PIXELS) ?? STEPS.at(-1);
  const [first, last] = [scale.time(from), scale.time(to)];
  const found = [];
  for (const { start, end, folded } of scale.pieces) {
    if (folded) continue;
    const elapsed = start - scale.start;
    const resumed = elapsed < 3600 ? duration(elapsed) : clock(start);
    for (let n = Math.max(0, Math.ceil((first - start) / step)); start + n * step <= Math.min(end, last); n++) {
      const label = elapsed ? (n ? `+${exact(n * step)}` : resumed) : exact(n * step);
      found.push({ time: start + n * step, label });
    }
  }
  return found;
}

/** To the millisecond, with no zero parts. */
export function exact(seconds) {
  const ms = Math.round(seconds * 1000);
  if (ms < 1000) return ms ? `${ms}ms` : "0";
  const parts = { h: Math.floor(ms / 3_600_000), m: Math.floor(ms / 60_000) % 60, s: (ms % 60_000) / 1000 };
  return Object.entries(parts)
    .filter(([, amount]) => amount)
    .map(([unit, amount]) => amount + unit)
    .join(" ");
}
