import { Download, Maximize2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { Problem } from "../../ui/controls";
import { Dialog } from "../../ui/Dialog";
import { useAction } from "../../ui/hooks";
import type { Figure } from "./figure";
import { type Format, save } from "./save";
import { Zoom } from "./Zoom";

/** They are the app's own, outside the frame, so that a page cannot work them. */
export function FigureActions({ figure }: { figure: Figure }) {
  const [isEnlarged, setEnlarged] = useState(false);
  return (
    <div class="figure-actions row wrap">
      <button type="button" class="quiet" onClick={() => setEnlarged(true)}>
        <Maximize2 /> Enlarge
      </button>
      <SaveButtons figure={figure} />
      {isEnlarged && (
        <Dialog title={figure.title} onClose={() => setEnlarged(false)}>
          <Zoom figure={figure}>
            <SaveButtons figure={figure} />
          </Zoom>
        </Dialog>
      )}
    </div>
  );
}

function SaveButtons({ figure }: { figure: Figure }) {
  const action = useAction();
  const [saved, setSaved] = useState("");
  const formats: Format[] = figure.isInert ? ["svg", "png"] : ["png"];
  function onClick(format: Format) {
    if (!action.busy) action.run(async () => setSaved(await save(figure, format)));
  }
  return (
    <>
      {formats.map((format) => (
        <button key={format} type="button" class="quiet" onClick={() => onClick(format)}>
          <Download /> Save {format.toUpperCase()}
        </button>
      ))}
      <small aria-live="polite">{saved && !action.error && `Sent ${saved} to your downloads`}</small>
      <Problem text={action.error} />
    </>
  );
}
