// Signing in. The key goes into a cookie that no script can read.

import { call, route } from "./api.js";
import { button, field, fill, form, h } from "./dom.js";
import { showEveryTabOut } from "./pulse.js";

/** Resolves once the server has taken a key. A participant's screen may use a robot's. */
export function signIn(place, isBooth) {
  const key = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const complaint = h("p", { role: "alert" });
  const command = h("code", `empathos keys create NAME${isBooth ? "" : " --role operator"}`);
  return new Promise((resolve) => {
    async function submit() {
      try {
        if (!/^emp_\w+$/.test(key.value.trim())) throw new Error("A key begins with emp_.");
        const headers = { Authorization: `Bearer ${key.value.trim()}` };
        const { role } = await call("POST", route`sign-in`, null, headers);
        if (role !== "operator" && !isBooth) throw new Error("That is a robot's key. The console needs an operator's.");
        resolve();
      } catch (error) {
        fill(complaint, "⚠ ", error.message);
      }
    }
    const advice = h("p.quiet", "To make a key, run this on the server: ", command);
    const parts = [h("h1", "Sign in"), advice, field("Key", key), h("button.primary", "Sign in"), complaint];
    fill(place, form("form.card.sign-in", submit, parts));
    key.focus();
  });
}

export function signOutButton(caller) {
  return button(`Sign out ${caller.owner}`, async () => {
    await call("DELETE", route`sign-in`);
    showEveryTabOut();
  });
}
