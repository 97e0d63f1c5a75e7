// A scripted model that speaks OpenAI's Chat Completions, on loopback.
import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export const KEY = "sk-test-key";

/** Text or thinking to stream, a tool call, something to wait for, or another end than the usual one. */
export type Step =
  | string
  | { thinking: string }
  | { tool: string; input: object }
  | Promise<unknown>
  | { finish: "length" | "broken" }
  | { promptTokens: number };

interface Refusal {
  status: number;
  message: string;
}

export function gate() {
  let open = () => {};
  const passed = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { passed, open };
}

export async function listen(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = () => server.close().closeAllConnections();
  return { server, close, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

export class Model {
  readonly requests: { model: string; messages: unknown[]; tools?: { function: { name: string } }[] }[] = [];
  private readonly script: (Step[] | Refusal)[] = [];

  /** Adds one reply to the script. */
  reply(...steps: Step[]) {
    this.script.push(steps);
    return this;
  }

  /** Adds an HTTP error to the script. */
  refuse(status: number, message: string) {
    this.script.push({ status, message });
    return this;
  }

  /** All that it was last sent, as JSON. */
  get heard() {
    return JSON.stringify(this.requests.at(-1));
  }

  readonly answer = async (request: IncomingMessage, response: ServerResponse) => {
    const send = (status: number, body: object) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (request.headers.authorization !== `Bearer ${KEY}`) return send(401, { error: { message: "Wrong key" } });
    if (request.method === "GET") return send(200, { data: [{ id: "test-model" }, { id: "other-model" }] });
    this.requests.push((await json(request)) as never);
    const steps = this.script.shift();
    if (!steps) return send(400, { error: { message: "The script has run out" } });
    if ("status" in steps) return send(steps.status, { error: { message: steps.message } });

    response.writeHead(200, { "content-type": "text/event-stream" });
    const emit = (choice: object, rest = {}) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta: {}, ...choice }], ...rest })}\n\n`);
    let calls = 0;
    let finish: string | undefined;
    let promptTokens = 1200;
    for (const step of steps) {
      if (step instanceof Promise) await step;
      else if (typeof step === "string") emit({ delta: { content: step } });
      else if ("thinking" in step) emit({ delta: { reasoning_content: step.thinking } });
      else if ("finish" in step) finish = step.finish;
      else if ("promptTokens" in step) promptTokens = step.promptTokens;
      else {
        const call = { name: step.tool, arguments: JSON.stringify(step.input) };
        const id = `call_${this.requests.length}_${calls}`;
        emit({ delta: { tool_calls: [{ index: calls++, id, type: "function", function: call }] } });
      }
    }
    if (finish === "broken") return response.end();
    const usage = { prompt_tokens: promptTokens, completion_tokens: 80, cost: 0.0125 };
    emit({ finish_reason: finish ?? (calls ? "tool_calls" : "stop") }, { usage });
    return response.end("data: [DONE]\n\n");
  };
}
