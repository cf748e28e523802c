import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { cost, spend, sumSpend, tokens } from "../format.js";
import { keyed, throttled } from "../live.js";
import { may, me } from "../me.js";
import { emptyState, errorState, loadingState } from "../states.js";
import { subscribe } from "../store.js";
import { page, segmented, stat } from "../widgets.js";
import { dayName, seriesOf, spendChart } from "./spend-chart.js";

export function mount(outlet, { signal }) {
  let days = 30;
  const notice = h("div", null, loadingState());
  const body = h("div");
  const show = keyed(body, report, { key: () => "only" });

  async function load() {
    if (signal.aborted) return;
    const asked = days;
    try {
      const answer = await get("/spend", { query: { days }, signal });
      if (asked !== days) return;
      show([{ ...answer, days }]);
      fill(notice);
    } catch (error) {
      fill(notice, errorState(error, load));
    }
  }

  const range = segmented("Period", { 7: "7 days", 30: "30 days", 90: "90 days" }, "30", (value) => {
    days = Number(value);
    load();
  });
  const whose = may("admin") ? "Everybody’s" : `Your own, as ${me.name}`;
  fill(outlet, page("Spend", `${whose}, by agent and UTC day.`, range, notice, body));
  subscribe(throttled(load, 3000), { signal });
  load();
}

/** `[name, Spend, rows]` for each value of a field. */
function totalsBy(field, rows) {
  return [...Map.groupBy(rows, (row) => row[field])].map(([name, group]) => [name, sumSpend(group), group]);
}

function report({ rows, today, daily_budget: budget, days }) {
  const total = sumSpend(rows);
  if (!total.tokens && !total.cost_usd)
    return emptyState("Nothing spent", `No model was called in the last ${days} days.`);
  const measure = total.cost_usd ? "cost_usd" : "tokens";
  const agents = totalsBy("agent", rows).sort(([, a], [, b]) => b[measure] - a[measure] || b.tokens - a.tokens);
  const names = agents.map(([name]) => name);
  const limits = [
    budget.max_cost_usd && cost(budget.max_cost_usd),
    budget.max_tokens && `${tokens(budget.max_tokens)} tokens`,
  ].filter(Boolean);
  const share = (spent) => `${Math.round((100 * spent[measure]) / total[measure])}%`;
  const byAgent = agents.map(([name, spent]) => [
    [h("span", { class: ["swatch", seriesOf(name, names)] }), name],
    share(spent),
    spent,
  ]);
  const byDay = totalsBy("day", rows)
    .reverse()
    .map(([day, spent, group]) => [
      dayName(day),
      group
        .toSorted((a, b) => b[measure] - a[measure])
        .map((row) => `${row.agent} ${spend(row)}`)
        .join(" · "),
      spent,
    ]);
  return h(
    "div",
    { class: "report" },
    h(
      "div",
      { class: "stats" },
      stat("Today", spend(today), { note: limits.length ? `of ${limits.join(" and ")} a day` : "No daily budget" }),
      stat(`Last ${days} days`, spend(total), {
        note: total.unpriced_tokens > 0 && `${tokens(total.unpriced_tokens)} tokens have no price`,
      }),
      stat("Tokens", tokens(total.tokens), { note: `in ${days} days` }),
    ),
    spendChart({ rows, names, measure, days, lastDay: today.day }),
    table(["Agent", "Share"], byAgent),
    table(["Day", "Agents"], byDay),
  );
}

function table(headings, rows) {
  const figure = (tag, text) => h(tag, { class: "number figure" }, text);
  const row = ([name, detail, spent]) =>
    h(
      "tr",
      null,
      h("th", { scope: "row" }, name),
      h("td", { class: "muted" }, detail),
      figure("td", tokens(spent.tokens)),
      figure("td", spent.unpriced_tokens && !spent.cost_usd ? "no price" : spend(spent)),
    );
  return h(
    "table",
    { class: "table", "aria-label": `By ${headings[0].toLowerCase()}` },
    h(
      "thead",
      null,
      h(
        "tr",
        null,
        headings.map((heading) => h("th", null, heading)),
        figure("th", "Tokens"),
        figure("th", "Cost"),
      ),
    ),
    h("tbody", null, rows.map(row)),
  );
}
