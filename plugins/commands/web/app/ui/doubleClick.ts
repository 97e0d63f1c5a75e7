/**
 * The first click of a double click often puts another control in the same place: the next question, the next step,
 * Stop for Send. So the second does nothing, except on a control that is marked `data-repeats`.
 */
export function ignoreSecondClicks() {
  function onClick(event: MouseEvent) {
    const control = (event.target as Element).closest("button, label, [type=checkbox], [type=radio]");
    if (event.detail < 2 || !control || control.hasAttribute("data-repeats")) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", onClick, { capture: true });
}
