// Text files from the operator's computer, and back to it.

import { h } from "./dom.js";

const MOST_BYTES = 1_000_000;

/** Resolves to the `name` and `text` of the file that they choose, or to null. */
export async function chooseFile() {
  const input = h("input", { type: "file", accept: ".yaml,.yml,.json,.txt" });
  await new Promise((resolve) => {
    input.onchange = input.oncancel = resolve;
    input.click();
  });
  const [file] = input.files;
  if (!file) return null;
  if (file.size > MOST_BYTES) throw new Error(`${file.name} is larger than the limit of 1 MB.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]] ?? "utf-8";
  try {
    return { name: file.name, text: new TextDecoder(encoding, { fatal: true }).decode(bytes) };
  } catch {
    throw new Error(`${file.name} is not UTF-8 text: save it as that.`);
  }
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/yaml" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
