// The server's routes. A refusal is thrown with the server's own words, and main.js shows it.

const ROOT = new URL("../v1/", import.meta.url);

/** A template tag, so that every value in a route is escaped. */
export function route(parts, ...values) {
  return new URL(String.raw(parts, ...values.map(encodeURIComponent)), ROOT);
}

export async function request(method, url, body, headers = {}) {
  const content = body && { body: JSON.stringify(body), headers: { ...headers, "Content-Type": "application/json" } };
  const answer = await fetch(url, { method, cache: "no-store", headers, ...content }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (!answer.ok) throw Object.assign(new Error((await answer.json()).detail), { status: answer.status });
  return answer;
}

export async function call(method, url, body, headers) {
  const answer = await request(method, url, body, headers);
  return answer.status === 204 ? null : answer.json();
}

export const get = (url) => call("GET", url);
export const socket = (url) => new WebSocket(url.href.replace(/^http/, "ws"));
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
