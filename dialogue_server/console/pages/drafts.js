// What this tab keeps over a reload: words that are not yet saved, and the conversation in Talk.
// A key names its conversation, so that they go when it is deleted.

export const drafts = {
  get: (key) => JSON.parse(sessionStorage.getItem(key)),
  set: (key, value) => sessionStorage.setItem(key, JSON.stringify(value)),
  drop: (key) => sessionStorage.removeItem(key),
  keys: (prefix) => Object.keys(sessionStorage).filter((key) => key.startsWith(prefix)),
  forget: (sessionId) => drafts.keys(`${sessionId}/`).forEach(drafts.drop),
  clear: () => sessionStorage.clear(),
};
