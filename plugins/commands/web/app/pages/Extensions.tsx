import { Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { call } from "../state/agent";
import { revisions } from "../state/changes";
import { Loaded } from "../ui/controls";
import { useLoad } from "../ui/hooks";
import { Page } from "../ui/Page";
import { AddServer } from "./extensions/AddServer";
import { ExtensionRow } from "./extensions/ExtensionRow";

export function ExtensionsPage() {
  const [isAdding, setIsAdding] = useState(false);
  const add = (
    <button type="button" onClick={() => setIsAdding(true)}>
      <Plus /> Add a server
    </button>
  );
  return (
    <Page
      title="Extensions"
      tools={add}
      intro="Extensions give the model its tools: those of plugins, and of MCP servers that you add. New chats start with the ones that are on here, and each chat can have its own."
    >
      <ExtensionList canManage />
      {isAdding && <AddServer onClose={() => setIsAdding(false)} />}
    </Page>
  );
}

interface ListProps {
  sessionId?: string;
  /** Told of each extension that has been switched for this chat alone. */
  onSwitched?(id: string, on: boolean): void;
  /** Whether MCP servers can be checked and removed here. */
  canManage?: boolean;
}

export function ExtensionList({ sessionId, onSwitched, canManage }: ListProps) {
  const inputs = [sessionId, revisions.settings.value, revisions.plugins.value];
  const list = useLoad(() => call("_agent/extensions", { sessionId }), inputs);
  async function set(id: string, on: boolean, sessionId?: string) {
    await call("_agent/extensions/set", { id, on, sessionId }).finally(list.reload);
    if (sessionId) onSwitched?.(id, on);
  }
  return (
    <Loaded from={list}>
      {({ extensions }) => (
        <table class="switches extensions">
          <thead>
            <tr>
              <th>Extension</th>
              {sessionId && <th>This chat</th>}
              <th>New chats</th>
            </tr>
          </thead>
          <tbody>
            {extensions.map((extension) => (
              <ExtensionRow
                key={extension.id}
                extension={extension}
                sessionId={sessionId}
                canManage={canManage}
                onSet={(on, sessionId) => set(extension.id, on, sessionId)}
              />
            ))}
          </tbody>
        </table>
      )}
    </Loaded>
  );
}
