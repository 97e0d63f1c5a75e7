import { CircleAlert, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import type { Loading } from "./hooks";

interface IconButtonProps {
  icon: LucideIcon;
  label: string;
  onClick(): unknown;
  /** Whether each click of a quick series counts. */
  "data-repeats"?: boolean;
  disabled?: boolean;
  class?: string;
}

export function IconButton({ icon: Icon, label, class: kind = "", ...rest }: IconButtonProps) {
  return (
    <button type="button" class={`icon ${kind}`} aria-label={label} title={label} {...rest}>
      <Icon />
    </button>
  );
}

export function Problem({ text }: { text?: string }) {
  if (!text) return null;
  return (
    <p class="problem" role="alert">
      <CircleAlert /> <span>{text}</span>
    </p>
  );
}

export function Loaded<T>({ from, children }: { from: Loading<T>; children(value: T): ComponentChildren }) {
  if (from.error) return <Problem text={from.error} />;
  return from.value === undefined ? <p class="hint loading">Loading…</p> : children(from.value);
}

export function Empty({ icon: Icon, children }: { icon: LucideIcon; children: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon />
      <p>{children}</p>
    </div>
  );
}

interface FieldProps {
  label: string;
  hint?: string | null;
  children(control: { id: string; "aria-describedby"?: string }): ComponentChildren;
}

export function Field({ label, hint, children }: FieldProps) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {hint && <small id={`${id}-hint`}>{hint}</small>}
      {children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
    </div>
  );
}

export function Switch({ label, on, onChange }: { label: string; on: boolean; onChange(on: boolean): unknown }) {
  return <button type="button" role="switch" aria-label={label} aria-checked={on} onClick={() => onChange(!on)} />;
}

/** Text as it is, in a box that a keyboard can scroll. */
export function Verbatim({ children }: { children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must take the focus
    <pre class="verbatim" tabIndex={0}>
      {children}
    </pre>
  );
}

/** Only addresses on the web and of mail become links, and they open outside the app. */
export function OutsideLink({ to, children }: { to: string; children: ComponentChildren }) {
  if (!/^(https?:\/\/|mailto:)/i.test(to)) return <span title={to}>{children}</span>;
  return (
    <a href={to} title={to} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}
