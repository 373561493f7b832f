// The official SDK in a page, with a robot key. The room's WebSocket stands in for Web Audio.
import OpenAI from "/node_modules/openai/index.mjs";
import { OpenAIRealtimeWebSocket } from "/node_modules/openai/realtime/websocket.mjs";
import { VERSION } from "/node_modules/openai/version.mjs";

const BYTES_A_MS = 48;
const FRAME_MS = 40;
const setup = JSON.parse(decodeURIComponent(location.hash.slice(1)));
const room = new WebSocket(setup.room);
room.binaryType = "arraybuffer";
await new Promise((resolve) => (room.onopen = resolve));
const report = (fields) => room.send(JSON.stringify(fields));
addEventListener("error", (event) => report({ error: event.message }));

const baseURL = setup.url;
const client = new OpenAI({ baseURL, apiKey: setup.key, dangerouslyAllowBrowser: true });
const [model] = (await client.models.list()).data;
// The SDK takes any scheme but ws: to mean TLS.
const plain = client.withOptions({ baseURL: baseURL.replace("http", "ws") });
const realtime = new OpenAIRealtimeWebSocket({ model: model.id }, plain);
realtime.on("error", (error) => report({ error: error.message }));

realtime.on("session.created", () => {
  const parameters = { type: "object", properties: {} };
  const tools = [{ type: "function", name: "switch_on_light", description: setup.tool, parameters }];
  const session = { type: "realtime", instructions: setup.prompt, tools };
  realtime.send({ type: "session.update", session });
  realtime.send({ type: "response.create", response: { instructions: setup.opening } });
  room.onmessage = ({ data }) => {
    const audio = btoa(String.fromCharCode(...new Uint8Array(data)));
    realtime.send({ type: "input_audio_buffer.append", audio });
  };
  report({ version: `openai ${VERSION} for JavaScript` });
});

realtime.on("response.done", ({ response }) => {
  if (response.status === "failed") report({ error: response.status_details.error.message });
  for (const { name, call_id } of response.output.filter(({ type }) => type === "function_call")) {
    report({ called: name });
    const item = { type: "function_call_output", call_id, output: setup.result };
    realtime.send({ type: "conversation.item.create", item });
    realtime.send({ type: "response.create" });
  }
});

let playing = { id: null, ms: 0, unplayed: "" };
realtime.on("response.output_audio.delta", ({ item_id, delta }) => {
  if (item_id !== playing.id) playing = { ...playing, id: item_id, ms: 0 };
  playing.unplayed += atob(delta);
});
realtime.on("input_audio_buffer.speech_started", () => {
  if (!playing.unplayed) return;
  const address = { item_id: playing.id, content_index: 0 };
  realtime.send({ type: "conversation.item.truncate", ...address, audio_end_ms: playing.ms });
  playing.unplayed = "";
});
setInterval(() => {
  const frame = playing.unplayed.slice(0, FRAME_MS * BYTES_A_MS);
  if (!frame) return;
  room.send(Uint8Array.from(frame, (byte) => byte.charCodeAt(0)));
  playing.unplayed = playing.unplayed.slice(frame.length);
  playing.ms += FRAME_MS;
}, FRAME_MS);
