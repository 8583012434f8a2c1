// Records one example with the webcam, after a countdown.

import { withWebcam } from "../shared/capture.js";
import { $ } from "../shared/dom.js";
import { sleep } from "../shared/time.js";

const COUNTDOWN_S = 3;
const LENGTH_S = 3;

const stage = $("#recorder");
const badge = $(".state", stage);

/** A video file, in whichever format the browser records. */
export async function record(signal) {
  [badge.dataset.state, badge.textContent] = ["connecting", "Opening the webcam…"];
  stage.hidden = false;
  try {
    return await withWebcam($("video", stage), signal, async (stream) => {
      await countDown("Get ready", COUNTDOWN_S, signal);
      const recorder = new MediaRecorder(stream);
      const recorded = new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data)));
      recorder.start();
      badge.dataset.state = "recording";
      await countDown("Recording", LENGTH_S, signal);
      recorder.stop();
      return new File([await recorded], `webcam at ${new Date().toLocaleTimeString()}`);
    });
  } finally {
    stage.hidden = true;
  }
}

async function countDown(text, seconds, signal) {
  for (let left = seconds; left > 0; left--) {
    badge.textContent = `${text}: ${left}`;
    await sleep(1000, signal);
  }
}
