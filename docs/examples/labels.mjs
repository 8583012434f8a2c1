// Choose among your own labels. Usage: node labels.mjs VIDEO
import { openAsBlob } from "node:fs";

const form = new FormData();
form.append("file", await openAsBlob(process.argv[2]));
for (const label of ["bouncing a ball", "climbing a fence"]) form.append("labels", label);

const response = await fetch(`${process.env.ACTIOND_URL ?? "http://127.0.0.1:8000"}/classify`, {
  method: "POST",
  headers: { Authorization: `Bearer ${process.env.ACTIOND_API_KEY}` },
  body: form,
});
const result = await response.json();
if (!response.ok) throw new Error(result.detail);
console.log(JSON.stringify(result));
