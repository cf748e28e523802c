// A bar for each day, stacked by agent. The tables beside it have the same figures as text.
import { h } from "../dom.js";
import { cost, spend, tokens } from "../format.js";

const DAY_MS = 86_400_000;
const NAMED_SERIES = 3;
const monthAndDay = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

export const dayName = (day) => monthAndDay.format(Date.parse(day));

/** The class that colours an agent. `names` has the biggest spender first. */
export const seriesOf = (name, names) => `series-${Math.min(names.indexOf(name), NAMED_SERIES)}`;

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 3, 4, 6, 8, 10].find((step) => step * power >= value * 0.999);
}

export function spendChart({ rows, names, measure, days, lastDay }) {
  const byDay = Map.groupBy(rows, (row) => row.day);
  const dates = Array.from({ length: days }, (_, index) =>
    new Date(Date.parse(lastDay) - (days - 1 - index) * DAY_MS).toISOString().slice(0, 10),
  );
  const top = roundUp(
    Math.max(...[...byDay.values()].map((group) => group.reduce((sum, row) => sum + row[measure], 0))),
  );
  const label = measure === "tokens" ? tokens : cost;
  const title = measure === "tokens" ? "Tokens by day" : "Cost by day";

  function bar(day) {
    const group = (byDay.get(day) ?? []).toSorted((a, b) => names.indexOf(a.agent) - names.indexOf(b.agent));
    const part = (row) =>
      h("span", { class: seriesOf(row.agent, names), style: { height: `${(100 * row[measure]) / top}%` } });
    return h(
      "div",
      { title: [dayName(day), ...group.map((row) => `${row.agent}: ${spend(row)}`)].join("\n") },
      group.map(part),
    );
  }

  const legend = names
    .slice(0, NAMED_SERIES + 1)
    .map((name, index) =>
      h(
        "span",
        { class: "truncate" },
        h("span", { class: ["swatch", seriesOf(name, names)] }),
        index === NAMED_SERIES && names.length > index + 1 ? "others" : name,
      ),
    );
  const ticks = (name, texts) =>
    h(
      "div",
      { class: name, "aria-hidden": true },
      texts.map((text) => h("span", null, text)),
    );
  return h(
    "figure",
    { class: "card chart" },
    h("figcaption", null, h("h2", null, title), legend),
    ticks("chart-scale", [top, top / 2, 0].map(label)),
    h("div", { class: "chart-bars", role: "img", "aria-label": title }, dates.map(bar)),
    ticks("chart-days", [dayName(dates[0]), dayName(dates[days >> 1]), "Today"]),
  );
}
