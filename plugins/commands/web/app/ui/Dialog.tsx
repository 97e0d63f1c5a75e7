import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { IconButton, Problem } from "./controls";
import { useAction } from "./hooks";

/** Never a checkbox, which may stand for consent. */
const FIRST_FIELD = "input:not([type=checkbox], [type=radio]), [type=radio]:checked, select, textarea";

interface Props {
  title: string;
  wide?: boolean;
  onClose(): void;
  children: ComponentChildren;
}

export function Dialog({ title, wide, onClose, children }: Props) {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>(FIRST_FIELD)?.focus();
    return () => queueMicrotask(() => opener?.focus());
  }, []);
  return (
    <dialog ref={dialog} class={wide ? "wide" : ""} aria-labelledby={id} onClose={onClose}>
      <div class="row">
        <h2 id={id} class="grow">
          {title}
        </h2>
        <IconButton icon={X} label="Close" onClick={onClose} />
      </div>
      {children}
    </dialog>
  );
}

interface FormProps extends Props {
  /** The label of the button that goes ahead. */
  verb: string;
  danger?: boolean;
  disabled?: boolean;
  onSubmit(form: FormData): Promise<unknown>;
}

/** A dialog that does one thing. It stays open to say why, if that fails. */
export function FormDialog({ verb, danger, disabled, onSubmit, children, ...dialog }: FormProps) {
  const action = useAction();
  return (
    <Dialog {...dialog}>
      <form class="stack" onSubmit={action.onSubmit(onSubmit)}>
        {children}
        <div class="foot stack">
          <Problem text={action.error} />
          <div class="actions">
            <button type="button" onClick={dialog.onClose}>
              Cancel
            </button>
            <button type="submit" class={danger ? "danger" : "primary"} disabled={disabled} aria-busy={action.busy}>
              {verb}
            </button>
          </div>
        </div>
      </form>
    </Dialog>
  );
}
