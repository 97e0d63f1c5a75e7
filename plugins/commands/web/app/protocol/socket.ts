// JSON-RPC over one WebSocket.
import type { Id, Incoming, Methods } from "./methods";

export class Refusal extends Error {
  constructor(
    message: string,
    readonly code: number,
  ) {
    super(message);
  }
}

export const NOT_FOUND = -32002;

export class Disconnected extends Error {
  override message = "The connection was lost.";
}

const QUESTIONS = ["session/request_permission", "elicitation/create"];

export class Socket {
  readonly opened: Promise<unknown>;
  readonly closed: Promise<unknown>;
  private readonly socket: WebSocket;
  private readonly waiting = new Map<Id, { resolve(result: never): void; reject(error: Error): void }>();
  private lastId = 0;

  constructor(
    address: string,
    private readonly listener: (message: Incoming) => void,
  ) {
    this.socket = new WebSocket(address);
    this.socket.onmessage = (event) => this.receive(event.data);
    this.closed = new Promise((resolve) => this.socket.addEventListener("close", resolve));
    this.opened = new Promise((resolve, reject) => {
      this.socket.onopen = resolve;
      this.socket.onclose = () => {
        for (const call of [{ reject }, ...this.waiting.values()]) call.reject(new Disconnected());
      };
    });
  }

  call<M extends keyof Methods>(method: M, params: Methods[M][0]): Promise<Methods[M][1]> {
    return new Promise((resolve, reject) => {
      if (this.socket.readyState !== WebSocket.OPEN) throw new Disconnected();
      this.waiting.set(++this.lastId, { resolve, reject });
      this.send({ id: this.lastId, method, params });
    });
  }

  send(message: object) {
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify({ jsonrpc: "2.0", ...message }));
  }

  private receive(text: string) {
    const message = JSON.parse(text);
    const { id, method, result, error } = message;
    if (!method) {
      if (error) this.waiting.get(id)?.reject(new Refusal(error.message, error.code));
      else this.waiting.get(id)?.resolve(result as never);
      this.waiting.delete(id);
    } else if (id === undefined || QUESTIONS.includes(method)) this.listener(message);
    else this.send({ id, error: { code: -32601, message: "Method not found" } });
  }
}
