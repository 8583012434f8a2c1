// A camera's picture, and the parts of it that are watched: `{name, area}`, with `area` as the API gives it.

import { urlOf } from "../shared/api.js";
import { drawAreas } from "../shared/areas.js";

export const WHOLE = [0, 0, 1, 1];
const SNAPSHOT_MS = 5000;
const WITHOUT_PICTURE = [640, 360];

export const hasPicture = ({ state, video }) => Boolean(video) && ["online", "behind"].includes(state);

/** Changes every few seconds, so that the browser fetches it again. */
export function snapshotUrl({ name }) {
  return urlOf(`/cameras/${name}/snapshot`, { at: Math.floor(Date.now() / SNAPSHOT_MS) }).href;
}

/** The camera's zones, or else its one region, which has no name. */
export function regionsOf({ region, zones }) {
  const named = Object.entries(zones).map(([name, area]) => ({ name, area }));
  return named.length ? named : [{ name: "", area: region }];
}

export const isWhole = ({ name, area }) => !name && String(area) === String(WHOLE);

export function drawRegions(overlay, picture, regions) {
  const size = picture.naturalWidth ? [picture.naturalWidth, picture.naturalHeight] : WITHOUT_PICTURE;
  const numbered = regions.map((region, number) => ({ ...region, number }));
  drawAreas(overlay, numbered.filter((region) => region.area.length && !isWhole(region)), ...size);
}
