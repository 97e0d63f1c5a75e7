// The conformance suite's client: the real binary, with a model that calls each of the server's tools.
import { run } from "./agent.mjs";

const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");

function plan(tools) {
  if (context.toolCalls) return context.toolCalls.map((call) => [`peer__${call.name}`, call.arguments]);
  const echo = tools.find(({ name }) => name.endsWith("json_schema_echo"));
  if (echo) return [[echo.name, { schema: tools.find((tool) => tool !== echo).parameters }]];
  return tools.map(({ name }) => [name, name.endsWith("add_numbers") ? { a: 2, b: 3 } : {}]);
}

const { status, output } = await run({
  server: {
    uri: process.argv.at(-1),
    client_id: context.client_id,
    client_secret_key: context.client_secret && "CLIENT_SECRET",
  },
  plan,
  env: {
    BROWSER: `node ${import.meta.dirname}/browser.mjs`,
    CLIENT_SECRET: context.client_secret,
    BRANT_OAUTH_CLIENT_METADATA_URL: "https://conformance-test.local/client-metadata.json",
  },
  atTerminal: /elicitation|request-state/.test(scenario),
});
console.error(output);
process.exitCode = status;
