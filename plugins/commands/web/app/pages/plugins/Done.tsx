import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface Props {
  warnings: string[];
  onClose(): void;
  children?: ComponentChildren;
}

/** The last step of a dialog, which says how it went. */
export function Done({ warnings, onClose, children }: Props) {
  const button = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => button.current?.focus(), []);
  return (
    <div class="stack">
      <div class="stack" role="status">
        {children}
        {warnings.map((warning) => (
          <p key={warning} class="caution">
            {warning}
          </p>
        ))}
      </div>
      <div class="actions">
        <button ref={button} type="button" class="primary" onClick={onClose}>
          Done
        </button>
      </div>
    </div>
  );
}
