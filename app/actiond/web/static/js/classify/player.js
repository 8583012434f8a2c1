// The video player, or in its place the reason why there is none.

import { $, fill, h } from "../shared/dom.js";

const video = $("#player");
const placeholder = $("#player-placeholder");

export function showFile(file) {
  play(URL.createObjectURL(file));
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

export function seek(seconds) {
  video.currentTime = seconds;
}

export function pause() {
  video.pause();
}

export function onTime(listen) {
  video.addEventListener("timeupdate", () => listen(video.currentTime));
}

video.addEventListener("error", () => explain("The browser cannot play this, though the server may still read it."));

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
  URL.revokeObjectURL(video.src);
  video.removeAttribute("src");
  video.load();
}
