// The connection to the agent, which is made again whenever it drops.
import { signal } from "@preact/signals";
import type { Incoming, Info, Methods } from "../protocol/methods";
import { Disconnected, Socket } from "../protocol/socket";

/** Pages are shown only once the agent has filled this in. */
export const info = signal<Info>({ name: "", displayName: "", version: "", links: {}, home: "", cwd: "" });
export const status = signal<"connecting" | "connected" | "lost" | "shut out">("connecting");

/** Why the agent refused to begin, such as a fault in the settings. */
export const problem = signal("");

let socket: Socket | undefined;

export const call = <M extends keyof Methods>(method: M, params: Methods[M][0]): Promise<Methods[M][1]> =>
  socket?.call(method, params) ?? Promise.reject(new Disconnected());

export const send = (message: object) => socket?.send(message);

export async function refreshInfo() {
  info.value = await call("_agent/info", {});
}

/** Trades the ticket, which works once, for the agent's address. Reloads and other tabs find that stored. */
async function enter(ticket: string | null) {
  const reply = ticket ? await fetch("/enter", { method: "POST", headers: { "X-Ticket": ticket } }) : undefined;
  if (reply?.ok) localStorage.setItem("agent", await reply.text());
  return localStorage.getItem("agent");
}

export async function connect(ticket: string | null, listener: (message: Incoming) => void, ready: () => unknown) {
  const address = await enter(ticket);
  for (let failures = 0; address; failures++) {
    socket = new Socket(address, listener);
    try {
      await socket.opened;
      const clientCapabilities = { elicitation: { form: {} }, _meta: { agent: { changes: true } } };
      await call("initialize", { protocolVersion: 1, clientCapabilities });
      await refreshInfo();
      await ready();
      status.value = "connected";
      failures = 0;
      await socket.closed;
    } catch (error) {
      if (!(error instanceof Disconnected)) problem.value = (error as Error).message;
    }
    if (status.value === "connecting") break;
    status.value = "lost";
    await new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** failures, 5000)));
  }
  status.value = "shut out";
}
