import assert from "node:assert/strict";
import { after, test } from "node:test";
import { App, launch } from "./support/app";
import { Home } from "./support/home";
import { KEY, listen } from "./support/model";

const browser = await launch();
after(() => browser.close());

test("a provider is signed in to while it is set up, and again in a chat", async (t) => {
  const home = await Home.make(t);
  let isApproved = false;
  const issuer = await listen((request, response) => {
    const offer = { device_code: "1", user_code: "WDJB-MJHT", verification_uri: `${issuer.url}/enter`, interval: 1 };
    const grant = isApproved ? { access_token: KEY } : { error: "authorization_pending" };
    response.end(JSON.stringify(request.url === "/device" ? offer : grant));
  });
  t.after(issuer.close);
  const oauth = { client_id: "app", device_url: `${issuer.url}/device`, token_url: `${issuer.url}/token` };
  const file = { engine: "openai", base_url: home.modelUrl, models: ["test-model"], oauth };
  home.write(".config/brant/custom_providers/campus.json", JSON.stringify(file));
  home.model.reply("OK").reply("Welcome back.");

  const app = await App.open(t, browser, home);
  await app.click(/^campus/);
  await app.click("Continue");
  await app.sees("WDJB-MJHT");
  const link = app.page.getByRole("link", { name: /sign-in page/ });
  assert.equal(await link.getAttribute("href"), `${issuer.url}/enter`);
  await app.look("sign-in");
  isApproved = true;
  await app.click("Start");
  await app.box.waitFor();

  await app.visit("Settings");
  await app.click("Sign out");
  await app.sees("Not signed in");
  await app.click("Sign in");
  await app.sees(/^Signed in$/);
  await app.look("settings-signed-in");
  await app.click("Sign out");
  await app.sees("Not signed in");
  await app.visit(/^New chat/);

  isApproved = false;
  await app.say("Hello");
  await app.sees("WDJB-MJHT");
  await app.click("Cancel");
  await app.hears("Stopped.");
  await app.say("Hello again");
  await app.sees("WDJB-MJHT");
  await app.page.reload();
  await app.sees("WDJB-MJHT");
  isApproved = true;
  await app.hears("Welcome back.");
  assert.equal(await app.page.getByRole("dialog").count(), 0);
});

test("a brand's user signs in before the first chat, also where its policy allows a stranger nothing", async (t) => {
  const home = await Home.make(t, "acme");
  let isApproved = false;
  const company = await listen((request, response) => {
    const { url } = company;
    const claims = { iss: url, aud: "app", sub: "1", email: "ada@acme.example", groups: ["staff"] };
    const idToken = `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.c2ln`;
    const replies: Record<string, object> = {
      "/.well-known/openid-configuration": {
        issuer: url,
        token_endpoint: `${url}/token`,
        device_authorization_endpoint: `${url}/device`,
      },
      "/device": { device_code: "1", user_code: "WDJB-MJHT", verification_uri: url, interval: 1 },
      "/token": isApproved ? { access_token: KEY, id_token: idToken } : { error: "authorization_pending" },
    };
    const isPolicy = request.url === "/policy.json";
    response.end(isPolicy ? home.read("work/site/policy.json") : JSON.stringify(replies[request.url ?? ""]));
  });
  t.after(company.close);
  await home.run(["plugin", "keygen", "policy.key"]);
  home.write("dist/share/acme/policy.pub", home.read("work/policy.pub"));
  const brand = [
    home.read("dist/share/acme/brand.yaml"),
    `gateway: {engine: openai, base_url: "${home.modelUrl}/v1", models: [test-model]}`,
    `sign_in: {issuer: "${company.url}", client_id: app}`,
    `live_policy: {url: "${company.url}/policy.json", keys: [policy.pub]}`,
  ];
  home.write("dist/share/acme/brand.yaml", brand.join("\n"));
  home.write("dist/share/acme/policy.yaml", "cases: [{except_groups: [staff], rules: {providers: []}}]\n");
  await home.run(["policy", "publish", "../dist/share/acme", "--to", "site", "--key", "policy.key"]);

  const app = await App.open(t, browser, home);
  await app.button("Sign in").waitFor();
  await app.look("first-sign-in");
  await app.click("Sign in");
  await app.sees("WDJB-MJHT");
  await app.click("Cancel");
  await app.click("Sign in");
  await app.sees("WDJB-MJHT");
  isApproved = true;
  home.model.reply("Welcome, Ada.");
  await app.say("Hello");
  await app.hears("Welcome, Ada.");

  await app.visit("Settings");
  await app.click("Sign out");
  await app.sees("Sign in to begin");
});
