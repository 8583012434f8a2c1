// A camera's picture, and the parts of it that are watched: `{name, box}`, with `box` as the API's `region`.

import { colour } from "../shared/answer.js";
import { urlOf } from "../shared/api.js";
import { fill, h, styled } from "../shared/dom.js";

export const WHOLE = [0, 0, 1, 1];
const SNAPSHOT_MS = 5000;

export const hasPicture = ({ state, video }) => Boolean(video) && ["online", "behind"].includes(state);

/** Changes every few seconds, so that the browser fetches it again. */
export function snapshotUrl({ name }) {
  return urlOf(`/cameras/${name}/snapshot`, { at: Math.floor(Date.now() / SNAPSHOT_MS) }).href;
}

/** The camera's zones, or else its one region, which has no name. */
export function regionsOf({ region, zones }) {
  const named = Object.entries(zones).map(([name, box]) => ({ name, box }));
  return named.length ? named : [{ name: "", box: region }];
}

export function drawRegions(layer, regions) {
  const outline = ({ name, box: [x0, y0, x1, y1] }, n) =>
    (name || String([x0, y0, x1, y1]) !== String(WHOLE)) &&
    styled(h("div", {}, name && h("span", {}, name)), {
      inset: [y0, 1 - x1, 1 - y1, x0].map((fraction) => `${100 * fraction}%`).join(" "),
      ...colour(n),
    });
  fill(layer, regions.map(outline));
}
