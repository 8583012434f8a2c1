// The user's webcam.

const CAUSES = {
  NotAllowedError: "The browser was not allowed to use the webcam. Allow it in this site's settings.",
  NotFoundError: "No webcam was found. Connect one, then try again.",
  NotReadableError: "The webcam could not be opened. Close other programs that use it.",
};

/** Show the webcam in `video` while `work(stream)` runs, and turn it off afterwards. */
export async function withWebcam(video, signal, work) {
  const stream = await open();
  try {
    signal.throwIfAborted();
    video.srcObject = stream;
    await video.play();
    return await work(stream);
  } finally {
    for (const track of stream.getTracks()) track.stop();
    if (video.srcObject === stream) video.srcObject = null;
  }
}

async function open() {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers offer the webcam only over HTTPS or on localhost. Open the page that way.");
  }
  try {
    return await navigator.mediaDevices.getUserMedia({ video: { width: 640, facingMode: "user" } });
  } catch (error) {
    throw new Error(CAUSES[error.name] ?? `The webcam could not be opened: ${error.message}`);
  }
}
