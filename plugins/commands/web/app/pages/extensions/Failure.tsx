import { useLayoutEffect, useRef } from "preact/hooks";
import { Problem } from "../../ui/controls";

/** A problem that is scrolled into sight when it comes. A server's last words may be too long for a dialog's foot. */
export function Failure({ text }: { text?: string }) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    box.current?.scrollIntoView({ block: "nearest" });
  }, [text]);
  if (!text) return null;
  return (
    <div ref={box} class="failure">
      <Problem text={text} />
    </div>
  );
}
