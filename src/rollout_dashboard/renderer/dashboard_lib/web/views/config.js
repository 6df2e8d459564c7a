/** The Config view: the run's settings by dotted name. */

import { follow } from "../api.js";
import { fill, h, useStyles } from "../dom.js";
import { count, plural } from "../format.js";
import { button, copy, empty, failure, filterBox, noRollouts, notice, passes } from "../parts.js";
import { onState, state } from "../state.js";
import { table } from "../table.js";

/** @typedef {{file: string | null, values: Record<string, unknown>, error: string | null}} Config */
/** @typedef {[name: string, value: unknown]} Setting */

await useStyles("context");

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function mount(root, signal) {
  const [notices, about, nothing] = [h("div"), h("span.muted"), empty("No setting matches")];
  const settings = table({
    label: "Settings",
    rows: /** @type {Setting[]} */ ([]),
    pageSize: 500,
    columns: [
      { title: "Setting", cell: ([name]) => settingName(name), sort: ([name]) => name },
      { title: "Value", cell: ([, value]) => settingValue(value) },
    ],
  });
  /** @type {Config | undefined} */
  let config;

  function draw() {
    const all = Object.entries(config?.values ?? {});
    const shown = all.filter(([name, value]) => passes(`${name} ${value}`, state().filter));
    settings.update(shown);
    settings.hidden = !shown.length;
    nothing.hidden = shown.length > 0 || !all.length;
    if (!config) return;
    const some = shown.length < all.length && `${count(shown.length)} of `;
    fill(about, some, plural(all.length, "setting"), ` from ${config.file ?? "run.json"}`);
    fill(notices, noRollouts(), config.error && notice("error", config.error));
  }

  /** @param {Config} answer */
  function show(answer) {
    config = answer;
    draw();
  }

  const copyAll = () => copy(JSON.stringify(config?.values ?? {}, null, 2), "Settings");
  const filter = filterBox("Filter names and values", signal);
  const toolbar = h(
    "div.toolbar",
    filter,
    about,
    h("span.spacer"),
    button("Copy as JSON", copyAll),
  );
  fill(root, h("div.centred", notices, toolbar, settings, nothing));
  onState(draw, signal);
  follow("config", () => ({}), show, { signal, fail: (error) => fill(notices, failure(error)) });
}

/** @param {string} name */
function settingName(name) {
  const leaf = name.lastIndexOf(".") + 1;
  return h("code", h("span.muted", name.slice(0, leaf)), name.slice(leaf));
}

/** @param {unknown} value */
function settingValue(value) {
  const isBlank = value === null || value === "";
  return h(
    "code.setting-value",
    { class: isBlank && "muted" },
    value === "" ? '""' : String(value),
  );
}
