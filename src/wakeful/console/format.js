// Numbers, times and names, for people. Times are Unix seconds.
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const dayAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const tokens = (count) => compact.format(count).replace("K", "k");

export function cost(usd) {
  if (usd === 0 || usd >= 0.01) return dollars.format(usd);
  return usd < 0.001 ? "<$0.001" : `$${usd.toFixed(3)}`;
}

/** A Spend in one figure: dollars, with a + if some tokens have no price, or tokens if none has. */
export function spend({ tokens: count, cost_usd, unpriced_tokens }) {
  if (!unpriced_tokens) return cost(cost_usd);
  return cost_usd ? `${cost(cost_usd)}+` : `${tokens(count)} tok`;
}

export function sumSpend(spends) {
  const total = { tokens: 0, cost_usd: 0, unpriced_tokens: 0 };
  for (const one of spends) for (const name in total) total[name] += one[name];
  return total;
}

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(Math.max(seconds, 0) * 1000)}ms`;
  if (seconds < 10) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`;
  return `${Math.floor(whole / 3600)}h ${Math.floor(whole / 60) % 60}m`;
}

/** "5m ago", or "in 2h". */
export function ago(at) {
  const seconds = Date.now() / 1000 - at;
  const size = Math.abs(seconds);
  if (size < 60) return seconds > -2 ? "just now" : "in under a minute";
  const [unit, name] = size < 3600 ? [60, "m"] : size < 86400 ? [3600, "h"] : [86400, "d"];
  const amount = Math.floor(size / unit) + name;
  return seconds > 0 ? `${amount} ago` : `in ${amount}`;
}

export const clock = (at) => timeOfDay.format(at * 1000);
export const dateTime = (at) => dayAndTime.format(at * 1000);
export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const sessionName = (session) => session.instance_name ?? session.agent;
