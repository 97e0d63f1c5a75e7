// A real OpenID Connect server, a gateway that asks it about every token, and a user who fills in its pages.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import Provider from "oidc-provider";

// It remarks at length on each default that is unfit for production.
console.info = () => {};
console.warn = () => {};

const GROUPS = { guest: ["contractors"] };

export async function listen() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  return { server: server.unref(), url: `http://127.0.0.1:${server.address().port}` };
}

/** The server rotates a public client's refresh token, and ends the whole sign-in if an old one is used again. */
export async function startIssuer(clientId = "acme") {
  const { server, url } = await listen();
  const issuer = { url, lifetime: 3600, grants: [], refusals: [], tokens: [] };
  issuer.provider = new Provider(url, {
    clients: [
      {
        client_id: clientId,
        application_type: "native",
        token_endpoint_auth_method: "none",
        redirect_uris: ["http://127.0.0.1/oauth_callback"],
        grant_types: ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"],
      },
      { client_id: "robot", client_secret: "r0bot secret/+:%", grant_types: ["client_credentials"], response_types: [] },
    ],
    claims: { email: ["email"], groups: ["groups"], profile: ["name"] },
    findAccount: (_, accountId) => ({
      accountId,
      claims: () => ({ sub: accountId, email: `${accountId}@acme.example`, groups: GROUPS[accountId] ?? ["staff"] }),
    }),
    features: { deviceFlow: { enabled: true }, revocation: { enabled: true }, clientCredentials: { enabled: true } },
    ttl: { AccessToken: () => issuer.lifetime },
  });
  issuer.provider.on("grant.success", ({ oidc, body }) => {
    issuer.grants.push(oidc.params.grant_type);
    issuer.tokens.push(...[body.access_token, body.refresh_token, body.id_token].filter(Boolean));
  });
  issuer.provider.on("grant.error", (_, { error }) => issuer.refusals.push(error));
  server.on("request", issuer.provider.callback());
  return issuer;
}

/** Its model runs a task that starts with `$` in the shell, and otherwise says who is signed in. */
export async function startGateway({ provider }) {
  const { server, url } = await listen();
  const gateway = { url, toolOutputs: [] };
  server.on("request", async (request, response) => {
    const bearer = request.headers.authorization?.replace("Bearer ", "");
    const token = (await provider.AccessToken.find(bearer)) ?? (await provider.ClientCredentials.find(bearer));
    if (!token) return response.writeHead(401).end('{"error": {"message": "not signed in"}}');
    if (request.method === "GET") return response.end('{"data": [{"id": "default"}]}');

    const last = (await json(request)).messages.at(-1);
    const text = typeof last.content === "string" ? last.content : last.content.map((part) => part.text).join("\n");
    if (last.role === "tool") gateway.toolOutputs.push(text);
    const command = last.role === "user" && text.match(/^\$ (.*)/m)?.[1];
    const call = { index: 0, id: "1", function: { name: "shell", arguments: JSON.stringify({ command }) } };
    const delta = command ? { tool_calls: [call] } : { content: `Hello, ${token.accountId ?? token.clientId}` };
    const chunk = { choices: [{ delta, finish_reason: command ? "tool_calls" : "stop" }] };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
  return gateway;
}

/** Opens an address, follows its redirects, and sends each page's form as `name`. Gives the last page. */
export async function signInAs(name, address) {
  const cookies = new Map();
  let next = { url: address };
  for (let pages = 0; pages < 20; pages++) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const method = next.body ? "POST" : "GET";
    const response = await fetch(next.url, { method, body: next.body, headers, redirect: "manual" });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    const page = await response.text();
    const action = page.match(/<form[^>]* action="([^"]*)"/)?.[1];
    if (response.headers.has("location")) {
      next = { url: new URL(response.headers.get("location"), next.url) };
    } else if (action) {
      const hidden = [...page.matchAll(/<input type="hidden" name="([^"]*)" value="([^"]*)"/g)];
      const fields = [...hidden.map(([, field, value]) => [field, value]), ["login", name], ["password", "any"]];
      next = { url: new URL(action, next.url), body: new URLSearchParams(fields) };
    } else {
      return page;
    }
  }
  throw new Error("the pages never end");
}
