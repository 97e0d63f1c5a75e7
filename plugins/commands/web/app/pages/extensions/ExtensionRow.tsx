import type { Extension } from "../../protocol/extensions";
import { Problem, Switch } from "../../ui/controls";
import { revealed } from "../../ui/format";
import { useAction } from "../../ui/hooks";
import { Failure } from "./Failure";
import { ServerActions } from "./ServerActions";

interface Props {
  extension: Extension;
  sessionId?: string;
  canManage?: boolean;
  onSet(on: boolean, sessionId?: string): Promise<unknown>;
}

export function ExtensionRow({ extension, sessionId, canManage, onSet }: Props) {
  const { name, description, server, problem, running, default: isDefault } = extension;
  const action = useAction();
  const set = (on: boolean, sessionId?: string) => action.busy || action.run(() => onSet(on, sessionId));
  return (
    <tr aria-busy={action.busy}>
      <td>
        <b>{name}</b> <small>{description}</small>
        {server && <code>{revealed(server)}</code>}
        <Problem text={problem} />
        <Failure text={action.error} />
        {server && canManage && <ServerActions extension={extension} />}
      </td>
      {sessionId && (
        <td>
          <Switch label={`${name} in this chat`} on={running} onChange={(on) => set(on, sessionId)} />
        </td>
      )}
      <td>
        <Switch label={`${name} in new chats`} on={isDefault} onChange={(on) => set(on)} />
      </td>
    </tr>
  );
}
