import { fill, h } from "../dom.js";
import { icon } from "../icons.js";

const KEY = "wakeful.theme";
const NEXT = { system: "light", light: "dark", dark: "system" };

const chosen = () => (Object.hasOwn(NEXT, localStorage.getItem(KEY)) ? localStorage.getItem(KEY) : "system");

export function applyTheme() {
  document.documentElement.dataset.theme = chosen();
}

export function themeSwitch() {
  const element = h("button", { class: "button quiet", type: "button" });
  const draw = () => {
    element.title = `Theme: ${chosen()}. Switch to ${NEXT[chosen()]}`;
    fill(element, icon(chosen()));
  };
  element.addEventListener("click", () => {
    localStorage.setItem(KEY, NEXT[chosen()]);
    applyTheme();
    draw();
  });
  draw();
  return element;
}
