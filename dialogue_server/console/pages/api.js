// The server's routes. A refusal is thrown in plain words, and main.js shows it.

const ROOT = new URL("../v1/", import.meta.url);

/** A template tag, so that every value in a route is escaped. */
export function route(parts, ...values) {
  return new URL(String.raw(parts, ...values.map(encodeURIComponent)), ROOT);
}

export async function request(method, url, body, headers = {}) {
  const content = body && { body: JSON.stringify(body), headers: { ...headers, "Content-Type": "application/json" } };
  const answer = await fetch(url, { method, cache: "no-store", headers, ...content }).catch(() => {
    throw Object.assign(new Error("The server cannot be reached."), { status: 0 });
  });
  if (answer.ok) return answer;
  const { detail = `The server answered with error ${answer.status}.` } = await answer.json().catch(() => ({}));
  throw Object.assign(new Error(plainly(detail)), { status: answer.status });
}

/** A refusal, without the parts that are meant for a programmer. */
export function plainly(detail) {
  if (detail.startsWith("Unknown session")) return "This conversation has been deleted.";
  const named = (path) => path.split(".").findLast((part) => /^[a-z]/i.test(part)).replaceAll("_", " ");
  return detail
    .replace(/(^|; )(?:body|query|path)\.([^:\s]*[a-z][^:\s]*): /gi, (_, before, path) => `${before}Check “${named(path)}”: `)
    .replaceAll("Value error, ", "")
    .replaceAll("Extra inputs are not permitted", "there is no such setting")
    .replace(/`([^`]*)`/g, "“$1”");
}

export async function call(method, url, body, headers) {
  const answer = await request(method, url, body, headers);
  return answer.status === 204 ? null : answer.json();
}

export const get = (url) => call("GET", url);
export const getOrNull = (url) => get(url).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
export const socket = (url) => new WebSocket(url.href.replace(/^http/, "ws"));
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
