/** The theme switch and the sheet of keyboard shortcuts. */

import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { activeShortcuts, shortcuts } from "../keys.js";
import { button } from "../parts.js";
import { preference, setPreference } from "../state.js";

/** @import { Shortcut } from "../keys.js" */

/** @type {Record<string, string>} */
const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };

/** @param {HTMLElement} root */
export function mountTools(root) {
  const theme = preference("theme");
  if (theme) document.documentElement.dataset.theme = theme;
  shortcuts("Everywhere", [{ keys: ["?"], does: "Show these shortcuts", run: openSheet }]);
  /** @param {string} label */
  const named = (label) => ({ class: "quiet", "aria-label": label, title: label });
  fill(
    root,
    button(icon("theme"), switchTheme, named("Switch between light and dark")),
    button(icon("help"), openSheet, named("Keyboard shortcuts")),
  );
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
  // Choosing what the system has goes back to following the system.
  setPreference("theme", dataset.theme === system ? "" : dataset.theme);
}

function openSheet() {
  /** @type {Map<string, Shortcut[]>} */
  const sections = new Map();
  for (const { title, list } of activeShortcuts()) {
    sections.set(title, [...(sections.get(title) ?? []), ...list]);
  }
  const close = () => sheet.close();
  const sheet = h(
    "dialog.sheet.popup",
    { "aria-label": "Keyboard shortcuts", onclose: () => sheet.remove() },
    h(
      "header",
      h("h2", "Keyboard shortcuts"),
      button(icon("close"), close, { class: "quiet", "aria-label": "Close" }),
    ),
    h(
      "div.sheet-columns",
      [...sections].map(([title, list]) => h("section", h("h3", title), h("dl", list.map(entry)))),
    ),
  );
  // The dialog has no padding, so a click that lands on it landed on its backdrop.
  sheet.addEventListener("click", ({ target }) => target === sheet && close());
  sheet.addEventListener("keydown", ({ key }) => key === "?" && close());
  document.body.append(sheet);
  sheet.showModal();
}

/** @param {Shortcut} shortcut */
function entry({ keys, shown, does }) {
  const names = shown ? [shown] : keys.map((key) => key.replace(/\w+$/, (k) => KEY_NAMES[k] ?? k));
  return [
    h(
      "dt",
      names.map((name) => h("kbd", name)),
    ),
    h("dd", does),
  ];
}
