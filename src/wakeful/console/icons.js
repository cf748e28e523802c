import { svg } from "./dom.js";

const RING = "M8 2.25a5.75 5.75 0 1 0 0 11.5 5.75 5.75 0 0 0 0-11.5";
const PATHS = {
  running: "M8 2.25A5.75 5.75 0 1 1 2.25 8",
  waiting: "M4 2.5h8M4 13.5h8M5 2.5V5l6 6v2.5M11 2.5V5l-6 6v2.5",
  attention: "M8 1.5 14.5 8 8 14.5 1.5 8zM8 5.25v3M8 10.75v0",
  paused: "M5.5 3.5v9M10.5 3.5v9",
  idle: "M8 4.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7",
  done: "m3.25 8.5 3.25 3.25 6.25-7.25",
  failed: "m4 4 8 8M12 4l-8 8",
  cancelled: `${RING}M4 12l8-8`,
  closed: "M4.5 4.5h7v7h-7z",
  clock: `${RING}M8 5v3l2 1.5`,
  chevron: "m6 4 4 4-4 4",
  back: "M10 3 5 8l5 5",
  plus: "M8 3v10M3 8h10",
  sessions: "M2.5 3h7M4.5 3v10M4.5 8h9M4.5 13h9",
  inbox: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 2h3l1-2H14",
  traces: "M2 3.5h6M5 8h7M9 12.5h5",
  tasks: "M2.5 2.5h11v11h-11zM5.5 8.25l1.75 1.75 3.25-4",
  memory: "M4 2h8v12l-4-3-4 3z",
  spend: "M3.5 13.5v-5M8 13.5v-11M12.5 13.5V6",
  system: `${RING}v11.5M8 5.5h2.5M8 8h3.5M8 10.5h2.5`,
  light:
    "M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5M8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  dark: "M13.5 9.5a5.75 5.75 0 1 1-7-7 5 5 0 0 0 7 7",
  signOut: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
};

export function icon(name) {
  return svg(
    "svg",
    { class: `icon icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": true },
    svg("path", { d: PATHS[name] }),
  );
}
