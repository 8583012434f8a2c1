// The server's messages are written for programs' authors. Here they are put in the page's own terms.

/** What the page calls the API's fields. */
const FIELDS = {
  alert_on: "Labels that raise events",
  cooldown_s: "Quiet time",
  label: "Label",
  labels: "Your own labels",
  min_duration_s: "Shortest duration",
  name: "Name",
  password: "Password",
  q: "What to look for",
  region: "Region",
  to: "New name",
  top_k: "Labels to report",
  url: "URL",
  username: "User name",
  webhook_url: "Webhook URL",
  zones: "Zones",
};

/** Applied in order. */
const REWRITES = [
  [/^\w+ names (.+), which this camera would never say\..*/s, "This camera cannot see $1. Choose among its labels."],
  [/^There is no such job\..*/s, "This result is no longer kept. Classify the video again."],
  [/^There is no such camera\..*/s, "This camera has been removed."],
  [/^The video is empty\..*/s, "The file is empty."],
  [/^The multipart body .*/s, "The upload was cut short. Try again."],
  [/^Nothing has been indexed yet\..*/s, "There is nothing to search yet. Add some videos first."],
  [/, or set min_confidence to 0 to see the nearest/, ""],
  [/^zones\..*: String should match pattern.*/s, "A zone's name is up to 64 letters, digits, spaces, - and _."],
  [/String should match pattern '.*'/, "it has characters that are not allowed"],
  [/x0,y0,x1,y1 are fractions[^;]*beyond x0 and y0/, "right must be beyond left, and bottom below top"],
  [/set verify_tls to false/, "tick “It has a self-signed certificate”"],
  [/ from GET \/cameras\/\S+\/wrong/, " in its settings"],
  [/\balert_on\b(?!:)/g, "the labels that raise events"],
  [/ once it is in \/cameras/, " once it is added under Cameras"],
  [/, or (use \/\w+|use `[^`]+`|set duration_s|give a region)(?=\.)/g, ""],
  [/; see GET \/\S*(?=\.)/g, ""],
  [/(?<=\.) [^.]*\b(GET|POST|PUT|PATCH|DELETE|use) \/[^.]*\./g, ""], // a sentence that points to a route
  [/ \(\w*(Error|Exception|Timeout)\w*\)/g, ""],
  [/`([^`]+)`/g, "“$1”"],
  [/(?<=^|\. )([a-z_]+)(\.[^:]*)?: /g, (place, field) => (Object.hasOwn(FIELDS, field) ? `${FIELDS[field]}: ` : place)],
  [/\b(String|Input|List|Value|Dictionary) should/g, "it should"],
  [/ after validation/g, ""],
];

export function inPlainWords(message) {
  return REWRITES.reduce((text, [pattern, words]) => text.replace(pattern, words), message);
}
