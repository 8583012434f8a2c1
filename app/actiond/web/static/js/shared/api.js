// Calls to the service. A failure is thrown as an error whose message can be shown to the user.

import { askForKey } from "./key.js";
import { sleep } from "./time.js";
import { inPlainWords } from "./wording.js";

const UNREACHABLE = "The server cannot be reached.";
const BROKE_OFF = "The upload broke off. The file may have been moved, or be too large for this server.";
/** No answer, a busy server, or a proxy whose server is away. */
const PASSING = [0, 429, 502, 503, 504];
const [FIRST_RETRY_MS, LAST_RETRY_MS, MOST_BREAKS] = [500, 8000, 3];

/** Relative to the page, so that a reverse proxy may serve it under a path. */
export function urlOf(path, query = {}) {
  const url = new URL(`.${path}`, document.baseURI);
  for (const [name, value] of asFields(query)) url.searchParams.append(name, value);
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

/** As `call`, but it outlasts an outage, of which `onWait(text)` is told. The call must be safe to repeat. */
export async function callPatiently(method, path, { onWait, ...options }) {
  let breaks = 0;
  for (let waitMs = FIRST_RETRY_MS; ; waitMs = Math.min(2 * waitMs, LAST_RETRY_MS)) {
    try {
      return await call(method, path, options);
    } catch (error) {
      if (!PASSING.includes(error.status)) throw error;
      const brokeOff = options.file && error.status === 0 && (await isReachable());
      if (brokeOff && ++breaks === MOST_BREAKS) throw new Error(BROKE_OFF);
      onWait(`${error.message} Trying again…`);
    }
    await sleep(waitMs, options.signal);
  }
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

const isReachable = () => send("GET", "/healthz", {}).then(({ status }) => status === 200, () => false);

async function openSession(key) {
  const bytes = String.fromCharCode(...new TextEncoder().encode(key)); // a header holds bytes, and keys are UTF-8
  const answer = await send("POST", "/session", { headers: { Authorization: `Bearer ${bytes}` } });
  if (answer.status === 401) throw new Error("That is not this server's key.");
  contentOf(answer);
}

function contentOf({ status, response }) {
  if (status < 300) return response;
  if (response?.detail) throw failure(inPlainWords(response.detail), status);
  throw failure(PASSING.includes(status) ? UNREACHABLE : `The server answered with status ${status}.`, status);
}

const failure = (message, status) => Object.assign(new Error(message), { status });

/** `fetch` cannot report an upload's progress. */
function send(method, path, { query, body, file, headers = {}, signal, timeoutMs = 0, onProgress }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open(method, urlOf(path, query));
    request.responseType = "json";
    request.onload = () => resolve(request);
    request.timeout = timeoutMs;
    request.onerror = request.ontimeout = () => reject(failure(UNREACHABLE, 0));
    request.onabort = () => reject(new DOMException("Cancelled.", "AbortError"));
    request.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    if (onProgress) request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    if (body && !file) request.setRequestHeader("Content-Type", "application/json");
    request.send(file ? formWith(file, body) : body && JSON.stringify(body));
  });
}

function formWith(file, values = {}) {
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
