// What each task shows is kept in the address, so that a reload, Back and a bookmark all bring it back.
// A task's link in the masthead holds its latest address.

import { $ } from "./dom.js";

export function readAddress(hash = location.hash) {
  const [view, ...query] = hash.slice(1).split("?");
  return { view: view || "classify", parameters: new URLSearchParams(query.join("?")) };
}

/** Empty values are left out. */
export function addressOf(view, values) {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  const query = String(new URLSearchParams(given));
  return query ? `#${view}?${query}` : `#${view}`;
}

/** A task's latest address, with some values changed. */
export function changedAddress(view, changes) {
  const { parameters } = readAddress($(`#${view}-link`).hash);
  return addressOf(view, { ...Object.fromEntries(parameters), ...changes });
}

/** Note what a task shows already. */
export function remember(view, changes) {
  const address = ($(`#${view}-link`).hash = changedAddress(view, changes));
  if (readAddress().view === view) history.replaceState(null, "", address);
}

/** Make a task show something, as a step that Back undoes. A user who has left the task is not taken back to it. */
export function go(address) {
  const { view } = readAddress(address);
  if (readAddress().view !== view) $(`#${view}-link`).hash = address;
  else if (location.hash === address) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address;
}
