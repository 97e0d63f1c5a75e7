// A chart or an MCP app, in a frame with no origin and no network. This is the host's side of MCP Apps.
import type { EmbeddedResourceResource } from "@agentclientprotocol/sdk";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Meta } from "../protocol/methods";
import { call, info } from "../state/agent";
import type { Tool } from "../state/history";
import { theme } from "../state/theme";
import { Loaded, OutsideLink } from "../ui/controls";
import { useLoad } from "../ui/hooks";
import { FigureActions } from "./figure/FigureActions";
import { figureIn } from "./figure/figure";

const MAX_HEIGHT = 720;

interface Props {
  title: string;
  tool: Tool;
}

export function McpApp({ sessionId, app, ...rest }: Props & { sessionId: string; app: NonNullable<Meta["app"]> }) {
  const read = useLoad(() => call("_agent/resources/read", { sessionId, ...app }), [app.uri]);
  return <Loaded from={read}>{({ contents: [page] }) => page && <Frame page={page} {...rest} />}</Loaded>;
}

function html(page: EmbeddedResourceResource) {
  if ("text" in page) return page.text;
  try {
    return new TextDecoder().decode(Uint8Array.from(atob(page.blob), (byte) => byte.charCodeAt(0)));
  } catch {
    return "This page cannot be shown, as its server sent it damaged.";
  }
}

/** The app's colours, under the names that MCP Apps gives them. */
const STYLE_VARIABLES = {
  "--color-background-primary": "--page",
  "--color-background-secondary": "--sunken",
  "--color-text-primary": "--text",
  "--color-text-secondary": "--muted",
  "--color-border-primary": "--line",
  "--color-ring-primary": "--accent",
};

function looks() {
  const style = getComputedStyle(document.documentElement);
  const variables = Object.entries(STYLE_VARIABLES).map(([name, own]) => [name, style.getPropertyValue(own).trim()]);
  return { theme: theme.value, styles: { variables: Object.fromEntries(variables) } };
}

function greeting() {
  return {
    protocolVersion: "2026-01-26",
    hostInfo: { name: info.value.name, version: info.value.version },
    hostCapabilities: { openLinks: {} },
    hostContext: {
      ...looks(),
      displayMode: "inline",
      availableDisplayModes: ["inline"],
      containerDimensions: { maxHeight: MAX_HEIGHT },
      locale: navigator.language,
    },
  };
}

export function Frame({ page, title, tool }: Props & { page: EmbeddedResourceResource }) {
  const frame = useRef<HTMLIFrameElement>(null);
  const [height, setHeight] = useState(360);
  const [link, setLink] = useState("");
  const figure = useMemo(() => figureIn(html(page), title), [page]);
  const post = (message: object) => frame.current?.contentWindow?.postMessage({ jsonrpc: "2.0", ...message }, "*");
  const notify = (name: string, params: object) => post({ method: `ui/notifications/${name}`, params });

  function receive({ source, data }: MessageEvent) {
    if (source !== frame.current?.contentWindow || typeof data?.method !== "string") return;
    const { id, method, params } = data;
    const reply = (outcome: object) => id !== undefined && post({ id, ...outcome });
    switch (method) {
      case "ui/notifications/sandbox-proxy-ready":
        return notify("sandbox-resource-ready", { html: html(page), theme: theme.value });
      case "ui/initialize":
        return reply({ result: greeting() });
      case "ui/notifications/initialized":
        notify("tool-input", { arguments: tool.rawInput ?? {} });
        return notify("tool-result", {
          content: tool.content?.flatMap((it) => (it.type === "content" ? it.content : [])) ?? [],
          structuredContent: tool.rawOutput,
        });
      case "ui/notifications/size-changed":
        return params?.height > 0 && setHeight(Math.min(Math.max(Math.ceil(params.height), 80), MAX_HEIGHT));
      case "ui/open-link":
        setLink(String(params?.url));
        return reply({ result: {} });
      case "ui/request-display-mode":
        return reply({ result: { mode: "inline" } });
      case "ping":
        return reply({ result: {} });
      default:
        return reply({ error: { code: -32601, message: `An app cannot use ${method} here.` } });
    }
  }

  useLayoutEffect(() => {
    addEventListener("message", receive);
    return () => removeEventListener("message", receive);
  }, [page, tool]);
  useLayoutEffect(() => notify("host-context-changed", looks()), [theme.value]);

  return (
    <div class="frame">
      <iframe ref={frame} src="/frame" title={title} sandbox="allow-scripts allow-forms" height={height} />
      {figure && <FigureActions figure={figure} />}
      {link && (
        <p role="status">
          This points to <OutsideLink to={link}>{link}</OutsideLink>
        </p>
      )}
    </div>
  );
}
