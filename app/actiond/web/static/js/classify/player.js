// The video player, or in its place the reason why there is none.

import { drawAreas } from "../shared/areas.js";
import { $, fill, h } from "../shared/dom.js";

const video = $("#player");
const placeholder = $("#player-placeholder");
const boxes = $("#player-boxes");
let result = null;
/** Where the browser put the playhead when it had opened the video. */
let openedAtS = 0;
/** The seek that is under way: its target, and how far it has got. */
let seeking = null;

export function showNothing() {
  explain("Your video and its timeline will appear here.");
}

export function showFile(file) {
  play(URL.createObjectURL(file));
}

/** A browser forgets the user's files at a reload. */
export function askForFile(name, onChosen) {
  const input = h("input", { type: "file", hidden: true, onchange: () => onChosen(input.files[0]) });
  explain(
    h("p", {}, `The server keeps no copy of ${name}.`),
    h("button", { onclick: () => input.click() }, "Choose it again to play it here"),
    input,
  );
}

/** The server reads a pasted URL by itself. The browser goes there only if the user asks. */
export function offerUrl(text) {
  const url = URL.canParse(text) ? new URL(text) : null;
  const playable = ["http:", "https:"].includes(url?.protocol) && !url.username && !url.password;
  explain(
    h("p", {}, playable ? "The server reads this URL for itself." : "The browser cannot play this URL."),
    playable && h("button", { onclick: () => play(url.href) }, `Play it here, from ${url.host}`),
  );
}

/** The result that times refer to, and whose boxes are drawn; or null. */
export function follow(shown) {
  result = shown;
  begin();
}

export function seek(seconds) {
  seeking = { toS: seconds + offsetS(), reachedS: -1 };
  video.currentTime = seeking.toS;
}

export function pause() {
  video.pause();
}

export function onTime(listen) {
  video.addEventListener("timeupdate", () => listen(video.currentTime - offsetS()));
}

onTime(drawBoxes);
// Chromium takes an MP4 that starts late to end too early, and learns better a few seconds with each seek.
video.addEventListener("seeked", () => {
  const fellShort = seeking && seeking.reachedS < video.currentTime && video.currentTime < seeking.toS - 0.1;
  seeking = fellShort ? { ...seeking, reachedS: video.currentTime } : null;
  if (seeking) video.currentTime = seeking.toS;
});
video.addEventListener("loadeddata", () => {
  openedAtS = video.currentTime;
  begin();
});
video.addEventListener("error", () => explain("The browser cannot play this, though the server may still read it."));

/** A file's timestamps may start late. Whether the player goes by them depends on the browser and the format. */
function offsetS() {
  const { origin_s = 0, duration_s } = result?.video ?? {};
  const goesByTimestamps = openedAtS > 0 || video.duration > duration_s + origin_s / 2;
  return goesByTimestamps ? origin_s : 0;
}

/** Skip the time before the first picture. */
function begin() {
  if (video.readyState && video.currentTime < offsetS()) seek(0);
  drawBoxes(video.currentTime - offsetS());
}

function drawBoxes(seconds) {
  if (!result?.segments || !video.videoWidth) return fill(boxes);
  const current = result.segments.filter(({ box, start_s, end_s }) => box && start_s <= seconds && seconds < end_s);
  const lane = (label) => result.tags.findIndex((tag) => tag.label === label);
  const areas = current.map(({ label, box }) => ({ name: label, area: box, number: lane(label) }));
  drawAreas(boxes, areas, video.videoWidth, video.videoHeight);
}

function play(source) {
  unload();
  video.src = source;
  [video.hidden, placeholder.hidden] = [false, true];
}

function explain(...content) {
  unload();
  fill(placeholder, content);
  [video.hidden, placeholder.hidden] = [true, false];
}

function unload() {
  [openedAtS, seeking] = [0, null];
  fill(boxes);
  URL.revokeObjectURL(video.src);
  video.removeAttribute("src");
  video.load();
}
