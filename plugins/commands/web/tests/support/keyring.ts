// A session bus and a GNOME keyring of a test's own, inside its home.
import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { type Cleanup, end, eventually, type Home } from "./home";

const PROGRAMS = ["dbus-daemon", "dbus-send", "gnome-keyring-daemon", "secret-tool"];

/** Why no such keyring can be started here. */
export const withoutKeyring = PROGRAMS.some((name) => spawnSync("which", [name]).status !== 0)
  ? `needs ${PROGRAMS.join(", ")}`
  : false;

/** Has `home` keep its secrets there. It gives what reads the product's entry. */
export async function startKeyring(test: Cleanup, home: Home) {
  const address = `unix:path=${home.path("bus")}`;
  home.write("run/.keep", "");
  home.env.DBUS_SESSION_BUS_ADDRESS = address;
  home.set({ DISABLE_KEYRING: undefined });
  const env = { ...home.env, XDG_RUNTIME_DIR: home.path("run") };
  const start = (program: string, args: string[], input: string) => {
    const child = spawn(program, args, { env, stdio: ["pipe", "pipe", "ignore"] });
    test.after(() => end(child));
    child.stdin.end(input);
    return child;
  };
  const output = async (program: string, args: string[]) => (await promisify(execFile)(program, args, { env })).stdout;

  await once(start("dbus-daemon", ["--session", "--print-address", `--address=${address}`], "").stdout, "data");
  start("gnome-keyring-daemon", ["--foreground", "--unlock", "--components=secrets"], "password");
  const listNames = ["--print-reply", "--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames"];
  await eventually(async () => (await output("dbus-send", listNames)).includes("org.freedesktop.secrets"));
  return async () => JSON.parse(await output("secret-tool", ["lookup", "service", "brant", "username", "secrets"]));
}
