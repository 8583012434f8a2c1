// Removing an example can be undone, since the server is told only a little later.

import { call, urlOf } from "../shared/api.js";

const UNDO_MS = 10_000;

/** Each example that is about to go: its path, and its timer. */
const pending = new Map();
let latest = Promise.resolve();

export const isRemoved = (path) => pending.has(path);

/** `onDue` is called when it is time to `finishRemovals`. */
export function remove(path, onDue) {
  pending.set(path, setTimeout(() => onDue([path]), UNDO_MS));
}

export function undo(path) {
  clearTimeout(pending.get(path));
  pending.delete(path);
}

/** Says whether there were any. Calls take turns, so that none is sent twice. */
export function finishRemovals(paths = [...pending.keys()]) {
  const finished = latest.then(() => send(paths.filter(isRemoved)));
  latest = finished.catch(() => {});
  return finished;
}

async function send(paths) {
  for (const path of paths) {
    try {
      await call("DELETE", path);
    } catch (error) {
      if (error.status !== 404) throw error;
    } finally {
      undo(path);
    }
  }
  return paths.length > 0;
}

addEventListener("pagehide", () => {
  for (const path of pending.keys()) fetch(urlOf(path), { method: "DELETE", keepalive: true });
});
