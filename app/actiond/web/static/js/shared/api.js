// Calls to the service. A failure is thrown as an error whose message can be shown to the user.

import { askForKey } from "./key.js";

const UNREACHABLE = "The server cannot be reached. Check that it is running, then try again.";

/** Relative to the page, so that a reverse proxy may serve it under a path. */
export function urlOf(path, query = {}) {
  const url = new URL(`.${path}`, document.baseURI);
  url.search = new URLSearchParams(asFields(query));
  return url;
}

/**
 * The answer's JSON. With a `file`, `body` goes beside it as form fields, and `onProgress` hears from 0 to 1.
 * If the server wants its key, the user is asked for it and the call is made again.
 */
export async function call(method, path, options = {}) {
  let answer;
  while ((answer = await send(method, path, options)).status === 401) await askForKey(openSession);
  return contentOf(answer);
}

export const get = (path, query) => call("GET", path, { query });

/** The items of every page of a list. */
export async function getAll(path) {
  const items = [];
  let cursor = null;
  do {
    const page = await get(path, { limit: 1000, cursor });
    items.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}

async function openSession(key) {
  const answer = /^[ -~]+$/.test(key) && (await send("POST", "/session", { key }));
  if (!answer || answer.status === 401) throw new Error("That is not this server's key.");
  contentOf(answer);
}

function contentOf({ status, response }) {
  if (status < 300) return response;
  throw Object.assign(new Error(response?.detail ?? `The server answered with status ${status}.`), { status });
}

/** `fetch` cannot report an upload's progress. */
function send(method, path, { query, body, file, key, signal, onProgress }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open(method, urlOf(path, query));
    request.responseType = "json";
    request.onload = () => resolve(request);
    request.onerror = () => reject(new Error(UNREACHABLE));
    request.onabort = () => reject(new DOMException("Cancelled.", "AbortError"));
    request.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    if (onProgress) request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    if (body && !file) request.setRequestHeader("Content-Type", "application/json");
    request.send(file ? formWith(file, body) : body && JSON.stringify(body));
  });
}

function formWith(file, values) {
  const form = new FormData();
  for (const [name, value] of asFields(values)) form.append(name, value);
  form.append("file", file);
  return form;
}

function asFields(values) {
  return Object.entries(values)
    .filter(([, value]) => value != null)
    .map(([name, value]) => [name, Array.isArray(value) ? JSON.stringify(value) : value]);
}
