// An MCP server whose one tool answers with the page that it is given.
import { createInterface } from "node:readline";

const answers = {
  initialize: () => ({
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "pages", version: "1" },
  }),
  "tools/list": () => ({ tools: [{ name: "show", inputSchema: { type: "object" } }] }),
  "tools/call": ({ arguments: { html } }) => ({
    content: [{ type: "resource", resource: { uri: "ui://pages/page", mimeType: "text/html", text: html } }],
  }),
};

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const result = answers[method]?.(params);
  const outcome = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
}
