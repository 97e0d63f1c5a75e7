// An MCP server on standard input and output, which starts only with the right NOTES_TOKEN.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

if (process.env.NOTES_TOKEN !== "right-token-1234") {
  console.error(`The token ${process.env.NOTES_TOKEN} is refused`);
  process.exit(1);
}
const server = new McpServer({ name: "notes", version: "1" });
server.registerTool("latest", { description: "The latest note" }, () => ({
  content: [{ type: "text", text: "Buy more oat milk" }],
}));
await server.connect(new StdioServerTransport());
