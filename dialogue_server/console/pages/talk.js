// Talk: the browser stands in for the robot.

import { chooseActivity, startActivity } from "./activities.js";
import { call, getOrNull, plainly, route } from "./api.js";
import { button, empty, fill, form, h, tick, toast } from "./dom.js";
import { drafts } from "./drafts.js";
import { Insight } from "./insight.js";
import { Line } from "./line.js";
import { openMicrophone } from "./microphone.js";
import { Pepper } from "./pepper.js";
import { showOut } from "./pulse.js";
import { Speaker } from "./speaker.js";
import { redraw } from "./steady.js";
import { Thread, quotesMemories } from "./thread.js";
import { Transcript } from "./transcript.js";
import { DELETED, day } from "./wording.js";

const ENDINGS = {
  deleted: DELETED,
  ended: ["This conversation is over", "Thank you for talking."],
  replaced: ["This conversation goes on elsewhere", "It has been opened in another tab, or by a robot."],
};
const CURRENT = "talk"; // the conversation that this tab has begun

export function talkView(facts, isBooth) {
  const [pepper, insight] = [new Pepper(), new Insight(facts)];
  const transcript = new Transcript({ bare: isBooth });
  const [notice, spoken] = [h("p.quiet.small"), h("p.unseen", { "aria-live": "polite" })];
  const speaker = new Speaker(pepper, { onBegun: (text) => (fill(spoken, text), draw()) });
  let thread = new Thread();
  let [session, line, ending, closeMicrophone, connecting, resuming] = [];
  let isShown = false;

  const words = h("input", {
    "aria-label": "Your words",
    placeholder: "Type something…",
    maxlength: facts.max_characters,
    autocomplete: "off",
  });
  const aloud = h("input", { type: "checkbox", checked: true, onchange: interrupt });
  const microphone = button("Start microphone", () => setMicrophone(!closeMicrophone), { class: "primary", once: true });
  const composer = form("form.row.composer", send, words, h("button", "Send"));
  const [title, activity] = [h("h2"), button("Activity…", offerActivity, { once: true })];

  const rest = () => pepper.enter(closeMicrophone ? "listening" : "idle");

  function invitation() {
    if (ending) return empty(...ENDINGS[ending]);
    if (isBooth && !line) return [empty("Ready when you are"), button("Begin", connect, { class: "primary" })];
    return empty("Say hello", "Start the microphone or type, and tell the robot about your day.");
  }

  function draw() {
    const turns = thread.turns.map(speaker.asBegun);
    transcript.show(turns, { robotName: session?.persona?.name ?? session?.robot_name, whenEmpty: invitation() });
    if (!isBooth) insight.show(session?.id, turns);
    composer.hidden = notice.hidden = microphone.disabled = activity.disabled = Boolean(ending);
    redraw(title, session?.persona?.name ? `With ${session.persona.name}` : "Conversation");
    const hearsVoice = facts.voice_emotion && session?.condition?.affect !== "text";
    const until = session?.expires_at ? ` until ${day(session.expires_at)}` : "";
    redraw(
      notice,
      `This is a robot, not a person. It estimates feelings from your words${hearsVoice ? " and voice" : ""}, `,
      `and can be wrong. Your words are kept${until}. `,
      session?.participant && !session.recording_stopped_at ? "Your voice is kept only if you agreed to it." : "Your voice is not.",
    );
  }

  function connect() {
    connecting ??= (async () => {
      await resuming;
      if (ending || (isBooth && !session)) throw new Error("This conversation is over.");
      session ??= await call("POST", route`sessions`, {});
      drafts.set(CURRENT, session.id);
      line = new Line(session.id, { onEvent, onState, onReturned }, Boolean(session.introduction) && !thread.turns.length);
      draw();
    })().catch((error) => {
      connecting = null;
      throw error;
    });
    return connecting;
  }

  /** With an `ending`, a screen says why. */
  function hangUp(why = null) {
    line?.close();
    speaker.reset();
    setMicrophone(false);
    if (session) drafts.drop(CURRENT);
    if (why === "deleted") words.value = "";
    [session, line, connecting, thread, ending] = [null, null, null, new Thread(), why];
    fill(spoken);
    draw();
  }

  function onState(state) {
    if (state === "revoked") return showOut();
    if (state !== "lost") return hangUp(state);
    speaker.stop();
    rest();
    toast("The server is full or cannot be reached. Trying again…", true);
  }

  function onReturned(text) {
    words.value = `${text} ${words.value}`.trim();
  }

  function onEvent(event) {
    const isNew = thread.take(event);
    const reactions = {
      speech_started: () => pepper.enter("hearing"),
      heard: () => (event.text ? pepper.enter("thinking") : rest()),
      cue: () => (event.cue === "nod" ? pepper.nod() : pepper.enter("thinking")),
      say: () => speaker.say(line, event, aloud.checked),
      express: () => pepper.express(event.behaviour),
      hold: () => speaker.hold(),
      resume: () => speaker.resume(),
      stop: () => (speaker.stop(), rest()),
      turn: rest,
      error: () => (rest(), toast(plainly(event.detail), true)),
    };
    reactions[event.type]?.();
    if (isNew) draw();
  }

  function interrupt() {
    if (!speaker.isSpeaking) return;
    speaker.stop(); // at once, or a clause could be begun that the record will not have
    line?.send({ type: "interrupt" });
  }

  async function setMicrophone(wanted) {
    try {
      closeMicrophone?.();
      closeMicrophone = null;
      if (!wanted) return;
      await connect();
      const close = await openMicrophone((piece) => line?.send(piece));
      if (isShown && line) closeMicrophone = close;
      else close();
    } finally {
      microphone.className = closeMicrophone ? "recording" : "primary";
      redraw(microphone, closeMicrophone ? "Stop microphone" : "Start microphone");
      rest();
    }
  }

  async function send() {
    const text = words.value.trim();
    if (!text) return;
    words.value = "";
    try {
      await connect();
    } catch (error) {
      onReturned(text);
      throw error;
    }
    interrupt();
    line.send({ type: "text", text });
  }

  async function offerActivity() {
    const script = await chooseActivity("Start an activity", thread.turns);
    if (!script) return;
    await connect();
    await line.ready(); // or the first step would be answered over HTTP, and never spoken
    await startActivity(session.id, script);
  }

  /** A new conversation, outside any study. */
  async function tryOut(persona) {
    const begun = await call("POST", route`sessions`, { persona });
    hangUp();
    drafts.set(CURRENT, begun.id);
    location.hash = "#/talk";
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
      h("div.heading", title, !isBooth && [activity, button("New conversation", () => hangUp())]),
      transcript.element,
      composer,
      notice,
      spoken,
    ),
    !isBooth && insight.element,
  );

  /** Whether the conversation, as it was fetched, can go on. */
  function adopt(found) {
    if (!found || found.ended_at) hangUp(found ? "ended" : "deleted");
    else session = found;
    return Boolean(session);
  }

  async function resume(id) {
    const wasBegun = drafts.get(CURRENT) === id;
    if (adopt(await getOrNull(route`sessions/${id}?last=100`))) thread.recall(session.turns);
    else drafts.drop(CURRENT);
    draw();
    if (session && wasBegun) connect();
  }

  async function refresh() {
    const [id, quoting] = [session?.id, thread.turns.filter(quotesMemories).map(({ index }) => index)];
    const found = id && (await getOrNull(route`sessions/${id}?last=${quoting.length ? 100 : 0}`));
    if (!(id && id === session?.id && adopt(found))) return;
    for (const turn of found.turns.filter((each) => quoting.includes(each.index) && !quotesMemories(each))) {
      thread.replace(turn);
      speaker.forget(turn.index);
      fill(spoken);
    }
    draw();
  }

  function show(boothsId) {
    isShown = true;
    if (isBooth && boothsId !== session?.id) hangUp();
    const id = isBooth ? boothsId || "none" : drafts.get(CURRENT);
    draw();
    if (session || id === null) return refresh();
    const attempt = resume(id);
    resuming = attempt.catch(() => {});
    return attempt;
  }

  function leave() {
    isShown = false;
    setMicrophone(false);
  }

  return { element, show, leave, refresh, tryOut };
}
