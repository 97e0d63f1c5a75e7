// A provider that the user has set up earlier, with nothing of it in a variable.
import type { App } from "./app";
import type { Home } from "./home";
import { KEY } from "./model";

export const CONFIG = ".config/brant/config.yaml";
export const SECRETS = ".config/brant/secrets.yaml";

/** Without its stored address it would go to `usualUrl`. */
export function storeCampus(home: Home, usualUrl = home.modelUrl) {
  const file = {
    display_name: "Campus",
    engine: "openai",
    base_url: ["$", "{CAMPUS_HOST}/v1"].join(""),
    api_key_env: "CAMPUS_API_KEY",
    headers_env: "CAMPUS_CUSTOM_HEADERS",
    env_vars: [{ name: "CAMPUS_HOST", default: usualUrl }],
  };
  delete home.env.OPENAI_HOST;
  home.write(".config/brant/custom_providers/campus.json", JSON.stringify(file));
  home.write(CONFIG, `provider: campus\nmodel: test-model\nCAMPUS_HOST: ${home.modelUrl}\n`);
  home.write(SECRETS, `CAMPUS_API_KEY: ${KEY}\n`);
  return home;
}

export const stored = (home: Home) => [CONFIG, SECRETS].map((file) => home.read(file));

export async function edit(app: App, provider: string) {
  await app.visit("Settings");
  await app.visit(`Edit ${provider}`);
}
