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
  await app.visit("Change");
  await app.click(/^campus/);
  await app.click("Sign out");
  await app.sees("You are signed out.");
  await app.click("Leave things as they are");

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
