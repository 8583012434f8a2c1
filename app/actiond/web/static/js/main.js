// Shows the task that the address names, such as #webcam?model=skeleton-gcn.

import * as cameras from "./cameras/view.js";
import * as classify from "./classify/view.js";
import { $ } from "./shared/dom.js";
import { Notice } from "./shared/notice.js";
import * as teach from "./teach/view.js";
import * as webcam from "./webcam/view.js";

/** Each has `show(parameters, signal)`. The signal aborts when the user leaves the task. */
const views = new Map(Object.entries({ classify, webcam, cameras, teach }));
const notice = new Notice($("#page-notice"));
let visit;

function route() {
  const [wanted, query] = location.hash.slice(1).split("?");
  const current = views.has(wanted) ? wanted : "classify";
  for (const name of views.keys()) {
    $(`#${name}-view`).hidden = name !== current;
    $(`nav a[href="#${name}"]`).ariaCurrent = name === current ? "page" : null;
  }
  document.title = `${$(`#${current}-view`).ariaLabel} · actiond`;
  visit?.abort();
  visit = new AbortController();
  notice.attempt(() => views.get(current).show(new URLSearchParams(query), visit.signal));
}

for (const button of document.querySelectorAll("[data-close]")) {
  button.addEventListener("click", () => button.closest("dialog").close());
}
addEventListener("hashchange", route);
route();
