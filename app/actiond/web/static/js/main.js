// Shows the task that the address names, such as #webcam?model=skeleton-gcn.

import * as cameras from "./cameras/view.js";
import * as classify from "./classify/view.js";
import * as library from "./library/view.js";
import { readAddress } from "./shared/address.js";
import { call, callPatiently } from "./shared/api.js";
import { $ } from "./shared/dom.js";
import { Notice } from "./shared/notice.js";
import * as teach from "./teach/view.js";
import * as webcam from "./webcam/view.js";

/** Each has `show(parameters, signal)`. The signal aborts when the address changes. */
const views = new Map(Object.entries({ classify, library, webcam, cameras, teach }));
const notice = new Notice($("#page-notice"));
let visit;

function route() {
  const { view, parameters } = readAddress();
  const current = views.has(view) ? view : "classify";
  for (const name of views.keys()) {
    $(`#${name}-view`).hidden = name !== current;
    $(`#${name}-link`).ariaCurrent = name === current ? "page" : null;
  }
  if (current === view) $(`#${current}-link`).hash = location.hash;
  document.title = `${$(`#${current}-view`).ariaLabel} · actiond`;
  visit?.abort();
  visit = new AbortController();
  notice.attempt(() => views.get(current).show(parameters, visit.signal));
}

/** The server sends a browser here from /docs until it has signed in. */
async function signIn() {
  let wasAway = false;
  const onWait = (text) => {
    wasAway = true;
    notice.wait(text);
  };
  const { has_key } = await callPatiently("GET", "/session", { onWait });
  if (wasAway) route();
  if (new URLSearchParams(location.search).get("next") === "docs") location.replace("docs");
  $("#sign-out").hidden = !has_key;
}

async function signOut() {
  await call("DELETE", "/session");
  location.reload();
}

for (const button of document.querySelectorAll("[data-close]")) {
  button.addEventListener("click", () => button.closest("dialog").close());
}
$("#sign-out").addEventListener("click", () => notice.attempt(signOut));
addEventListener("hashchange", route);
notice.attempt(signIn);
route();
