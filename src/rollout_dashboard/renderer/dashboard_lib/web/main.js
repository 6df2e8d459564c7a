/** Starts the page: the header, then whichever view the fragment names. */

import { run, watchRun } from "./api.js";
import { slot } from "./dom.js";
import { watchNotes } from "./notes.js";
import { mountBanners } from "./shell/banners.js";
import { mountHeader } from "./shell/header.js";
import { mountRouter, preloadView } from "./shell/router.js";
import { mountSearch } from "./shell/search.js";
import { mountTools } from "./shell/tools.js";

const redraws = [mountBanners(slot(document, "banners"))];
let started = false;

mountTools(slot(document, "tools"));
preloadView();
watchRun(() => {
  if (run() && !started) {
    started = true;
    watchNotes();
    redraws.push(
      mountSearch(slot(document, "search"), slot(document, "count")),
      mountHeader(document),
      mountRouter(slot(document, "tabs"), slot(document, "view")),
    );
  }
  for (const redraw of redraws) redraw();
});
