// Starting an MCP server to see that it works. That may wait for a sign-in.
import { useEffect, useRef } from "preact/hooks";
import { Refusal } from "../../protocol/socket";
import { call } from "../../state/agent";

const CANCELLED = -32800;

/** Runs a request that tries a server, and calls it off if the user leaves. It gives nothing if it was called off. */
export function useTrial() {
  const isRunning = useRef(false);
  useEffect(
    () => () => {
      if (isRunning.current) call("_agent/extensions/cancel", {}).catch(console.warn);
    },
    [],
  );
  return async <T>(request: Promise<T>) => {
    isRunning.current = true;
    try {
      return await request;
    } catch (error) {
      if (error instanceof Refusal && error.code === CANCELLED) return undefined;
      throw error;
    } finally {
      isRunning.current = false;
    }
  };
}

export const toolCount = (tools: string[]) => (tools.length === 1 ? "1 tool" : `${tools.length} tools`);
