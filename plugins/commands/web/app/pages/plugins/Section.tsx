import type { ComponentChildren } from "preact";

interface Props {
  title: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Section({ title, tools, children }: Props) {
  return (
    <section class="stack plugin-section" aria-label={title}>
      <div class="row">
        <h2 class="grow">{title}</h2>
        {tools}
      </div>
      {children}
    </section>
  );
}
