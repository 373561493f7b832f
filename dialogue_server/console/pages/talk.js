// Talk: the browser stands in for the robot.

import { call, get, route } from "./api.js";
import { button, empty, fill, form, h, tick, toast } from "./dom.js";
import { Insight } from "./insight.js";
import { Line } from "./line.js";
import { openMicrophone } from "./microphone.js";
import { Pepper } from "./pepper.js";
import { Thread } from "./thread.js";
import { Transcript } from "./transcript.js";
import { Voice } from "./voice.js";
import { day } from "./wording.js";

export function talkView(facts, isBooth) {
  const [pepper, voice, insight] = [new Pepper(), new Voice(), new Insight(facts)];
  const transcript = new Transcript({ bare: isBooth });
  const [notice, spoken] = [h("p.quiet.small"), h("p.unseen", { "aria-live": "polite" })];
  let thread = new Thread();
  let [session, line, closeMicrophone, unsaid] = [null, null, null, 0];

  const words = h("input", {
    "aria-label": "Your words",
    placeholder: "Type something…",
    maxlength: facts.max_characters,
    autocomplete: "off",
  });
  const aloud = h("input", { type: "checkbox", checked: true, onchange: interrupt });
  const microphone = button("Start microphone", toggleMicrophone, { class: "primary" });
  const begin = button("Begin", () => connect(), { class: "primary" });

  const rest = () => pepper.enter(closeMicrophone ? "listening" : "idle");

  function draw() {
    const advice = "Start the microphone or type, and tell the robot about your day.";
    const whenEmpty = isBooth && !line ? [empty("Ready when you are"), begin] : empty("Say hello", advice);
    transcript.show(thread.turns, { robotName: session?.robot_name, whenEmpty });
    if (!isBooth) insight.show(session?.id, thread.turns);
    const hearsVoice = facts.voice_emotion && session?.condition?.affect !== "text";
    const until = session?.expires_at ? ` until ${day(session.expires_at)}` : "";
    fill(
      notice,
      `This is a robot, not a person. It estimates feelings from your words${hearsVoice ? " and voice" : ""}, `,
      `and can be wrong. Your words are kept${until}. `,
      session?.participant ? "Your voice is kept only if you agreed to it." : "Your voice is not.",
    );
  }

  let connecting = null;

  function connect() {
    return (connecting ??= (async () => {
      if (!session && isBooth) throw new Error("This conversation is over.");
      session ??= await call("POST", route`sessions`, {});
      line = new Line(session.id, { onEvent, onState });
      draw();
    })().catch((error) => {
      connecting = null;
      throw error;
    }));
  }

  function hangUp() {
    line?.close();
    fallSilent();
    if (closeMicrophone) toggleMicrophone();
    [session, line, connecting, thread] = [null, null, null, new Thread()];
    draw();
  }

  function onState(state) {
    if (state === "over") hangUp();
    if (state !== "lost") return;
    fallSilent();
    toast("The link to the server is down. Trying again…", true);
  }

  function onEvent(event) {
    if (thread.take(event)) draw();
    const reactions = {
      speech_started: () => pepper.enter("hearing"),
      heard: () => (event.text ? pepper.enter("thinking") : rest()),
      cue: () => (event.cue === "nod" ? pepper.nod() : pepper.enter("thinking")),
      say: () => say(event),
      express: () => pepper.express(event.behaviour),
      hold: () => (voice.hold(), pepper.speak(null)),
      resume: () => (voice.resume(), pepper.speak(unsaid ? lastBehaviour : null)),
      stop: fallSilent,
      turn: () => (rest(), fill(spoken, event.turn.reply)),
      error: () => (rest(), toast(event.detail, true)),
    };
    reactions[event.type]?.();
  }

  let lastBehaviour = null;

  async function say({ turn, clause, text, behaviour }) {
    const report = (state) => line?.send({ type: "speaking", turn, clause, state });
    if (!aloud.checked) {
      pepper.express(behaviour);
      return report("finished");
    }
    unsaid += 1;
    const onStart = () => {
      pepper.speak((lastBehaviour = behaviour));
      report("started");
    };
    try {
      if (await voice.say(text, behaviour.voice, onStart)) report("finished");
    } finally {
      unsaid -= 1;
      if (!unsaid) pepper.speak(null);
    }
  }

  function fallSilent() {
    voice.stop();
    pepper.speak(null);
    rest();
  }

  function interrupt() {
    if (unsaid) line?.send({ type: "interrupt" });
  }

  async function toggleMicrophone() {
    microphone.disabled = true;
    try {
      closeMicrophone?.();
      const wasOpen = closeMicrophone;
      closeMicrophone = null;
      if (!wasOpen) {
        await connect();
        closeMicrophone = await openMicrophone((piece) => line?.send(piece));
      }
    } finally {
      microphone.disabled = false;
      microphone.className = closeMicrophone ? "recording" : "primary";
      fill(microphone, closeMicrophone ? "Stop microphone" : "Start microphone");
      if (document.activeElement === document.body) microphone.focus();
      rest();
    }
  }

  async function send() {
    const text = words.value.trim();
    if (!text) return;
    await connect();
    interrupt();
    line.send({ type: "text", text });
    words.value = "";
  }

  const element = h(
    "section.talk",
    { onkeydown: (event) => event.key === "Escape" && interrupt() },
    h("h1.unseen", "Talk"),
    h(
      "div.card.robot-side",
      pepper.element,
      microphone,
      h("div.row", tick("Speak aloud", aloud), button("Interrupt", interrupt, { title: "Escape" })),
    ),
    h(
      "div.card.conversation",
      h("div.heading", h("h2", "Conversation"), !isBooth && button("New conversation", hangUp)),
      transcript.element,
      form("form.row.composer", send, words, h("button", "Send")),
      notice,
      spoken,
    ),
    !isBooth && insight.element,
  );

  async function show(sessionId) {
    if (isBooth && sessionId !== session?.id) {
      hangUp();
      session = await get(route`sessions/${sessionId}?last=100`);
      thread.recall(session.turns);
    }
    draw();
  }

  return { element, show };
}
