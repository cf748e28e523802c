import { fill } from "./dom.js";
import { mountFrame } from "./frame/frame.js";
import { mountSignIn, redeemLink } from "./frame/signin.js";
import { applyTheme } from "./frame/theme.js";
import { loadMe } from "./me.js";
import { errorState, loadingState } from "./states.js";
import { getToken, onTokenChange } from "./token.js";
import { refreshRelativeTimes } from "./widgets.js";

let shown;

async function show(notice) {
  shown?.abort();
  shown = new AbortController();
  const { signal } = shown;
  if (!getToken()) return mountSignIn(document.body, notice);
  fill(document.body, loadingState());
  try {
    await loadMe(signal);
  } catch (error) {
    if (!signal.aborted)
      fill(
        document.body,
        errorState(error, () => show()),
      );
    return;
  }
  if (!signal.aborted) mountFrame(document.body, signal);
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
