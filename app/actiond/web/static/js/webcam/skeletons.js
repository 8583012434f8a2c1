// People's joints, drawn over the picture.

import { colour } from "../shared/answer.js";
import { fill, shape, styled } from "../shared/dom.js";

/** Runs of joined COCO joints. */
const LIMBS = [
  [3, 1, 0, 2, 4], // ear to ear
  [9, 7, 5, 6, 8, 10], // wrist to wrist
  [15, 13, 11, 12, 14, 16], // ankle to ankle
  [5, 11], // the trunk's sides
  [6, 12],
];

/** `overlay` is an SVG that covers the video, and is letterboxed as it is. */
export function drawPeople(overlay, people, width, height) {
  overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
  fill(overlay, people.map((person) => figure(person, width, height)));
}

function figure({ id, action, box: [left, top], keypoints }, width, height) {
  const joints = keypoints.map(([x, y]) => [x * width, y * height]);
  const size = width / 30;
  const caption = { x: Math.max(left * width, size / 2), y: Math.max(top * height - size, size), "font-size": size };
  return styled(
    shape(
      "g",
      {},
      LIMBS.map((limb) => shape("polyline", { points: limb.map((joint) => joints[joint]).join(" ") })),
      joints.map(([cx, cy]) => shape("circle", { cx, cy, r: size / 6 })),
      shape("text", caption, action),
    ),
    colour(id),
  );
}
