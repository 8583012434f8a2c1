// Sends a video element's frames to /live as JPEG.

import { urlOf } from "../shared/api.js";
import { sleep } from "../shared/time.js";
import { inPlainWords } from "../shared/wording.js";

const SHORT_SIDE = 480;
const JPEG_QUALITY = 0.8;

/** Runs until `signal` aborts or the connection ends, and throws either way. */
export async function streamFrames(video, { options, fps, signal, onMessage }) {
  const socket = new WebSocket(urlOf("/live", options).href.replace(/^http/, "ws"));
  const canvas = document.createElement("canvas");
  let last = null;
  socket.onmessage = ({ data }) => signal.aborted || onMessage((last = JSON.parse(data)));
  try {
    while (socket.readyState !== WebSocket.CLOSED) {
      if (video.srcObject?.active === false) throw new Error("The webcam was disconnected.");
      const started = performance.now();
      // The server times frames on arrival, so one that would have to queue is better skipped.
      const frame = !socket.bufferedAmount && (await jpegOf(video, canvas));
      if (frame && socket.readyState === WebSocket.OPEN) socket.send(frame);
      await sleep(started + 1000 / fps - performance.now(), signal);
    }
  } finally {
    socket.close();
  }
  if (last?.type === "error") throw new Error(inPlainWords(last.detail));
  throw new Error("The connection to the server was lost. Start again.");
}

function jpegOf(video, canvas) {
  const scale = Math.min(SHORT_SIDE / Math.min(video.videoWidth, video.videoHeight), 1);
  canvas.width = Math.round(video.videoWidth * scale);
  canvas.height = Math.round(video.videoHeight * scale);
  canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", JPEG_QUALITY));
}
