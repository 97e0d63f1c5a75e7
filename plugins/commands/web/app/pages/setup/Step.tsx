import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { setupWarning } from "../../state/signIn";
import { Problem } from "../../ui/controls";
import { useAction } from "../../ui/hooks";

interface Props {
  title: string;
  /** The label of the button that goes on. */
  verb: string;
  onSubmit(form: FormData): Promise<unknown>;
  onBack?(): void;
  /** The label of a second button that goes on, with `force` in the form. */
  forceVerb?: string;
  children: ComponentChildren;
}

export function Step({ title, verb, onSubmit, onBack, forceVerb, children }: Props) {
  const action = useAction();
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    const all = form.current?.querySelectorAll<HTMLElement>("input:not([readonly]), select, .primary") ?? [];
    [...all].find((control) => !control.closest("details:not([open])"))?.focus();
  }, []);
  // Enter may be pressed far above the place where a step says why it has not gone on.
  useLayoutEffect(() => {
    if (form.current?.querySelector("[role=alert]"))
      form.current.lastElementChild?.scrollIntoView({ block: "nearest" });
  }, [action.busy]);
  return (
    <form ref={form} class="card stack" onSubmit={action.onSubmit(onSubmit)}>
      <h2>{title}</h2>
      {children}
      {setupWarning.value && (
        <p class="caution" role="status">
          {setupWarning.value}
        </p>
      )}
      <Problem text={action.error} />
      <div class="actions">
        {onBack && (
          <button type="button" onClick={onBack}>
            Back
          </button>
        )}
        <button type="submit" class="primary" aria-busy={action.busy}>
          {action.busy ? "Checking…" : verb}
        </button>
        {forceVerb && action.error && (
          <button type="submit" name="force">
            {forceVerb}
          </button>
        )}
      </div>
    </form>
  );
}
