import { signal } from "@preact/signals";
import { Menu } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { IconButton } from "./controls";
import { useTitle } from "./hooks";

/** In a narrow window the sidebar is a menu. */
export const menuIsOpen = signal(false);

export function closeMenu() {
  menuIsOpen.value = false;
}

function openMenu() {
  menuIsOpen.value = true;
  requestAnimationFrame(() => document.querySelector<HTMLElement>(".sidebar a")?.focus());
}

export function focusSearch() {
  menuIsOpen.value = true;
  requestAnimationFrame(() => document.querySelector<HTMLElement>(".sidebar [type=search]")?.focus());
}

interface Props {
  title: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Screen({ title, tools, children }: Props) {
  const main = useRef<HTMLElement>(null);
  useTitle(title);
  useEffect(() => {
    if (!main.current?.contains(document.activeElement)) main.current?.focus();
  }, []);
  return (
    <main ref={main} tabIndex={-1} onFocusIn={closeMenu}>
      <header class="bar">
        <IconButton class="narrow-only" icon={Menu} label="Menu" onClick={openMenu} />
        <h1 class="grow clip">{title}</h1>
        {tools}
      </header>
      {children}
    </main>
  );
}

export function Page({ intro, children, ...screen }: Props & { intro?: string }) {
  return (
    <Screen {...screen}>
      <div class="scroll">
        <div class="column stack">
          {intro && <p class="hint">{intro}</p>}
          {children}
        </div>
      </div>
    </Screen>
  );
}
