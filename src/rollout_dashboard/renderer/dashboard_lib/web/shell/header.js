/** The run's name, the source chooser, and whether the data is indexed, live or out of reach. */

import { run, serverOutage } from "../api.js";
import { h, refillIfChanged, slot } from "../dom.js";
import { count, plural } from "../format.js";
import { link, select } from "../parts.js";
import { fieldValue, term, withField } from "../query.js";
import { onState, state } from "../state.js";
import { search } from "./search.js";

/**
 * @param {ParentNode} page
 * @returns {() => void} to be called after every poll
 */
export function mountHeader(page) {
  const [name, source, status, bar] = ["name", "source", "status", "progress"].map((part) =>
    slot(page, part),
  );

  function draw() {
    const { run_id: id, sources, complete, progress, live, problem_count: problems } = run();
    const chosen = fieldValue(state().q, "source") ?? "";
    const names = sources.map((one) => one.name);
    const done = complete || serverOutage() ? null : Math.floor(100 * progress);
    name.title = id;
    refillIfChanged(name, id, () => id);
    refillIfChanged(source, [names, chosen], () => names.length > 1 && chooser(names, chosen));
    refillIfChanged(status, [done, live, !serverOutage(), problems], () => [
      problems > 0 && link({ view: "files" }, plural(problems, "problem"), " reading files"),
      publishedLabel(run().published),
      statusText(done, live),
    ]);
    bar.hidden = done === null;
    bar.style.setProperty("width", `${done ?? 0}%`);
  }

  onState(draw);
  return draw;
}

/**
 * @param {string[]} names
 * @param {string} chosen a name, or a pattern that was typed in the query
 */
function chooser(names, chosen) {
  const options = [...new Set([...names, chosen])].filter(Boolean).map((name) => [name, name]);
  return select(
    "Source",
    [["", `All ${count(names.length)} sources`], ...options],
    chosen,
    (name) => search(withField(state().q, "source", name ? term("source", name) : null)),
  );
}

/**
 * @param {number | null} done the percentage indexed, while that is unfinished
 * @param {boolean} live
 */
function statusText(done, live) {
  if (serverOutage()) return h("span.pulse.gone", "offline");
  if (done !== null) return h("span.pulse.working", `indexing ${done}%`);
  return live && h("span.pulse.live", { title: "New rollouts appear as they are written" }, "live");
}

/** @param {string | undefined} contents what the copy holds */
function publishedLabel(contents) {
  if (!contents) return null;
  const note = h("p.published-note.popup", { popover: "auto" }, contents);
  const opener = h("button.quiet", { type: "button" }, "published copy");
  opener.popoverTargetElement = note;
  return [opener, note];
}
