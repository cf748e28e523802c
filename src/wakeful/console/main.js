import { mountFrame } from "./frame/frame.js";
import { mountSignIn, redeemLink } from "./frame/signin.js";
import { applyTheme } from "./frame/theme.js";
import { getToken, onTokenChange } from "./token.js";
import { refreshRelativeTimes } from "./widgets.js";

let shown;

function show(notice) {
  shown?.abort();
  shown = new AbortController();
  if (getToken()) mountFrame(document.body, shown.signal);
  else mountSignIn(document.body, notice);
}

applyTheme();
show(await redeemLink());
onTokenChange(show);
// A link that is opened in this tab changes only the hash.
addEventListener("hashchange", async () => {
  const problem = await redeemLink();
  if (problem && !getToken()) show(problem);
});
setInterval(refreshRelativeTimes, 20_000);
