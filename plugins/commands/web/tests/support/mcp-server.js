// An MCP server with an app, and a tool that asks the user. Its argument is an address that the app tries to load.
import { createInterface } from "node:readline";

const outside = process.argv[2];
const uri = "ui://dice/table";
const page = `<!DOCTYPE html><link rel="preconnect" href="${outside}"><body style="font: 15px sans-serif; background: white">
<img src="${outside}/image" alt=""><a href="${outside}/rules">Rules</a>
<script>
  const show = (text) => document.body.append(Object.assign(document.createElement("p"), { textContent: text }));
  const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  addEventListener("message", ({ data }) => {
    if (data.id === 1) send({ method: "ui/notifications/initialized" });
    if (data.id === 2) show("Tool call: " + data.error.message);
    if (data.method === "ui/notifications/tool-input") show("Sides: " + data.params.arguments.sides);
    if (data.method === "ui/notifications/tool-result") show("Rolled: " + data.params.structuredContent.rolled);
  });
  send({ id: 1, method: "ui/initialize", params: { protocolVersion: "2026-01-26", appCapabilities: {} } });
  send({ id: 2, method: "tools/call", params: { name: "roll" } });
  fetch("${outside}/fetch").catch(() => show("No network"));
  try { parent.localStorage.length } catch { show("No access to the app") }
</script>`;

const requestedSchema = {
  type: "object",
  properties: { colour: { type: "string", enum: ["red", "blue"] }, dice: { type: "integer" } },
  required: ["colour"],
};
const tools = [
  { name: "roll", inputSchema: { type: "object" }, _meta: { ui: { resourceUri: uri } } },
  { name: "choose", inputSchema: { type: "object" } },
];
const plan = [
  { content: "Roll", status: "completed" },
  { content: "Add up", status: "pending" },
];
const results = {
  initialize: {
    protocolVersion: "2025-06-18",
    capabilities: { tools: {}, resources: {} },
    serverInfo: { name: "dice", version: "1" },
  },
  "tools/list": { tools },
  "tools/call": { content: [{ type: "text", text: "4" }], structuredContent: { rolled: 4, plan } },
  "resources/list": { resources: [] },
  "resources/read": { contents: [{ uri, mimeType: "text/html;profile=mcp-app", text: page }] },
};

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
let asking;
for await (const line of createInterface(process.stdin)) {
  const { id, method, params, result } = JSON.parse(line);
  if (id === undefined) continue;
  if (params?.name === "choose") {
    asking = id;
    send({ id: "form", method: "elicitation/create", params: { message: "Which dice?", requestedSchema } });
  } else if (!method) {
    const text = Object.entries(result.content).map(([key, value]) => `${key} is the ${typeof value} ${value}`);
    send({ id: asking, result: { content: [{ type: "text", text: text.join(", ") }] } });
  } else if (results[method]) send({ id, result: results[method] });
  else send({ id, error: { code: -32601, message: "Method not found" } });
}
