// An MCP server over HTTP behind OAuth, all of it the official SDK's: discovery, registration, PKCE and bearer tokens.
import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import express, { type RequestHandler } from "express";
import type { Cleanup } from "./home";
import { listen } from "./model";

/** What `/keyed` wants in `X-Api-Key`, in place of a sign-in. */
export const API_KEY = "tracker-key-5678";

const serveMcp: RequestHandler = async (request, response) => {
  if (request.method !== "POST") return void response.sendStatus(405);
  const server = new McpServer({ name: "tracker", version: "1" });
  server.registerTool("open_tickets", { description: "Counts the open tickets" }, () => ({
    content: [{ type: "text", text: "17 tickets are open" }],
  }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response);
};

const requireKey: RequestHandler = (request, response, next) =>
  request.get("X-Api-Key") === API_KEY ? next() : void response.sendStatus(403);

export async function startTracker(test: Cleanup) {
  const site = express();
  const { url, close } = await listen(site);
  test.after(close);
  const address = new URL("/mcp", url);
  const provider = new DemoInMemoryAuthProvider((resource) => resource?.href === address.href);
  /** The steps of OAuth that it has been asked for, in order. */
  const steps: string[] = [];
  site.use((request, _, next) => {
    if (/^\/(register|authorize|token)$/.test(request.path)) steps.push(request.path);
    next();
  });
  site.use(mcpAuthRouter({ provider, issuerUrl: new URL(url), resourceServerUrl: address }));
  const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(address);
  site.all("/mcp", requireBearerAuth({ verifier: provider, resourceMetadataUrl }), serveMcp);
  site.all("/keyed", requireKey, serveMcp);
  return { address: address.href, keyedAddress: `${url}/keyed`, steps };
}
