import { ZoomIn, ZoomOut } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { IconButton } from "../../ui/controls";
import { addressOf, type Figure } from "./figure";

const STEP = 1.25;
const LEAST_SCALE = 0.05;
const MOST_SCALE = 8;
/** A small diagram is not blown up to fill the window. */
const MOST_FITTED_SCALE = 2;

/** A figure that can be zoomed and scrolled, with `children` beside the buttons for that. */
export function Zoom({ figure, children }: { figure: Figure; children: ComponentChildren }) {
  const view = useRef<HTMLElement>(null);
  const [scale, setScale] = useState(1);
  /** What is in the middle of the view, as shares of the whole. It stays there through a zoom. */
  const middle = useRef({ x: 0, y: 0 });
  const box = () => view.current as HTMLElement;

  function fitting() {
    const { offsetWidth, offsetHeight } = box();
    return Math.min((offsetWidth - 4) / figure.width, (offsetHeight - 4) / figure.height, MOST_FITTED_SCALE);
  }

  function zoomTo(next: number) {
    const { scrollLeft, scrollTop, clientWidth, clientHeight, scrollWidth, scrollHeight } = box();
    middle.current = {
      x: (scrollLeft + clientWidth / 2) / scrollWidth,
      y: (scrollTop + clientHeight / 2) / scrollHeight,
    };
    setScale(Math.min(Math.max(next, LEAST_SCALE), MOST_SCALE));
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "+" || event.key === "=") zoomTo(scale * STEP);
    else if (event.key === "-") zoomTo(scale / STEP);
    else if (event.key === "0") zoomTo(fitting());
    else return;
    event.preventDefault();
  }

  // The dialog has a size only once it is open. A figure too large for it starts readable rather than whole.
  useEffect(() => {
    setScale(Math.max(fitting(), 1));
    box().focus();
  }, []);
  useLayoutEffect(() => {
    const { clientWidth, clientHeight, scrollWidth, scrollHeight } = box();
    const { x, y } = middle.current;
    box().scrollTo(x * scrollWidth - clientWidth / 2, y * scrollHeight - clientHeight / 2);
  }, [scale]);

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it takes the keys of the controls within it
    <div class="zoom" onKeyDown={onKeyDown}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must take the focus */}
      <section ref={view} tabIndex={0} aria-label="Picture. Arrow keys scroll; plus, minus and 0 zoom">
        <img src={addressOf(figure)} alt={figure.title} width={Math.floor(figure.width * scale)} />
      </section>
      <div class="row wrap">
        <IconButton data-repeats icon={ZoomOut} label="Zoom out (-)" onClick={() => zoomTo(scale / STEP)} />
        <output aria-label="Zoom">{Math.round(scale * 100)}%</output>
        <IconButton data-repeats icon={ZoomIn} label="Zoom in (+)" onClick={() => zoomTo(scale * STEP)} />
        <button type="button" class="quiet" title="Fit (0)" onClick={() => zoomTo(fitting())}>
          Fit
        </button>
        <span class="grow" />
        <div class="row wrap">{children}</div>
      </div>
    </div>
  );
}
