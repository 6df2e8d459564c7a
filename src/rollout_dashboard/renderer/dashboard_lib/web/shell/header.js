/** The run's name, the source chooser, and whether the data is indexed, live, resumed or damaged. */

import { run, serverOutage } from "../api.js";
import { h, refillIfChanged, slot } from "../dom.js";
import { count, plural } from "../format.js";
import { link, select } from "../parts.js";
import { fieldValue, term, withField } from "../query.js";
import { isHidden, runOfSource } from "../runs.js";
import { onState, state, toRollouts } from "../state.js";
import { runPicker } from "./run_picker.js";
import { search } from "./search.js";

/** @import { Child } from "../dom.js" */
/** @import { Run } from "../types.js" */

/**
 * @param {ParentNode} page
 * @returns {() => void} to be called after every poll
 */
export function mountHeader(page) {
  const [name, source, status, bar] = ["name", "source", "status", "progress"].map((part) =>
    slot(page, part),
  );

  const runs = runPicker();
  source.before(runs.element);

  function draw() {
    runs.draw();
    const { run_id: id, sources, complete, progress, live, problem_count: problems } = run();
    const { resumes = [] } = run();
    const chosen = fieldValue(state().q, "source") ?? "";
    const names = sources.map((one) => one.name).filter((one) => !isHidden(runOfSource(one)));
    const done = complete || serverOutage() ? null : Math.floor(100 * progress);
    name.title = id;
    refillIfChanged(name, id, () => id);
    refillIfChanged(source, [names, chosen], () => sources.length > 1 && chooser(names, chosen));
    refillIfChanged(status, [done, live, !serverOutage(), problems, resumes], () => [
      problems > 0 && link({ view: "files" }, plural(problems, "problem"), " reading files"),
      resumes.length > 0 && resumedLabel(resumes),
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
    [["", names.length > 1 ? `All ${count(names.length)} sources` : "All sources"], ...options],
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
  return contents ? explained("published copy", contents) : null;
}

/** @param {Run["resumes"]} resumes */
function resumedLabel(resumes) {
  const abandoned = resumes.reduce((sum, resume) => sum + resume.abandoned, 0);
  const isOneSource = run().sources.length < 2;
  const lines = resumes.map(({ source, from_step: from, reached_step: reached }) =>
    h(
      "p",
      isOneSource ? "Resumed" : `${source} resumed`,
      ` from step ${from} after reaching step ${reached}.`,
    ),
  );
  const listed = link(toRollouts("is:abandoned"), plural(abandoned, "abandoned rollout"));
  listed.addEventListener("click", () =>
    /** @type {HTMLElement} */ (listed.closest("[popover]")).hidePopover(),
  );
  const label =
    resumes.length > 1
      ? `resumed ${resumes.length} times`
      : `resumed from step ${resumes[0].from_step}`;
  return explained(label, [lines, h("p", "Figures and curves leave out the ", listed, ".")]);
}

/**
 * A few words that open an explanation.
 * @param {string} label
 * @param {Child} explanation
 */
function explained(label, explanation) {
  const note = h("div.published-note.popup", { popover: "auto" }, explanation);
  const opener = h("button.quiet", { type: "button" }, label);
  opener.popoverTargetElement = note;
  return [opener, note];
}
