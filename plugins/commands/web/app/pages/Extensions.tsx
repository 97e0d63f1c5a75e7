import { call } from "../state/agent";
import { Loaded, Problem, Switch } from "../ui/controls";
import { useAction, useLoad } from "../ui/hooks";
import { Page } from "../ui/Page";

export function ExtensionsPage() {
  return (
    <Page
      title="Extensions"
      intro="Extensions give the model its tools. New chats start with the ones that are on here, and each chat can have its own."
    >
      <ExtensionList />
    </Page>
  );
}

interface ListProps {
  sessionId?: string;
  /** Told of each extension that has been switched for this chat alone. */
  onSwitched?(id: string, on: boolean): void;
}

export function ExtensionList({ sessionId, onSwitched }: ListProps) {
  const list = useLoad(() => call("_agent/extensions", { sessionId }), [sessionId]);
  const action = useAction();
  const set = (id: string, on: boolean, sessionId?: string) =>
    action.run(async () => {
      await call("_agent/extensions/set", { id, on, sessionId }).finally(list.reload);
      if (sessionId) onSwitched?.(id, on);
    });
  return (
    <div class="stack">
      <Problem text={action.error} />
      <Loaded from={list}>
        {({ extensions }) => (
          <table class="switches" aria-busy={action.busy}>
            <thead>
              <tr>
                <th>Extension</th>
                {sessionId && <th>This chat</th>}
                <th>New chats</th>
              </tr>
            </thead>
            <tbody>
              {extensions.map(({ id, name, description, running, default: isDefault }) => (
                <tr key={id}>
                  <td>
                    <b>{name}</b> <small>{description}</small>
                  </td>
                  {sessionId && (
                    <td>
                      <Switch label={`${name} in this chat`} on={running} onChange={(on) => set(id, on, sessionId)} />
                    </td>
                  )}
                  <td>
                    <Switch label={`${name} in new chats`} on={isDefault} onChange={(on) => set(id, on)} />
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </Loaded>
    </div>
  );
}
