// Runs in the page. What it throws as a string is an answer for the model.
(() => {
  const MAX_TEXT = 8 << 20;
  // Limit: controls that the browser's `read` lists. Past it: it says that there are more.
  const MAX_CONTROLS = 200;
  const CONTROLS = "a[href],button,input,select,textarea,summary,canvas,[role=button],[onclick],[contenteditable]";

  const isShown = (element) => element.checkVisibility({ visibilityProperty: true });
  const hasPointer = (element) => element && getComputedStyle(element).cursor === "pointer";
  const brief = (text) => JSON.stringify((text ?? "").trim().replace(/\s+/g, " ").slice(0, 80));

  function find(selector) {
    const found = [...document.querySelectorAll(selector)];
    if (!found.length) throw `nothing matches \`${selector}\`; \`read\` lists the page's controls`;
    const shown = found.find(isShown);
    if (!shown) throw `\`${selector}\` is hidden`;
    return shown;
  }

  // The shortest path of children that matches this element alone.
  function selectorOf(element) {
    let path = "";
    for (let step = element; step; step = step.parentElement) {
      const id = step.id && `#${CSS.escape(step.id)}`;
      const twins = [...(step.parentElement?.children ?? [])].filter((other) => other.localName === step.localName);
      const place = twins.length > 1 ? `:nth-of-type(${twins.indexOf(step) + 1})` : "";
      const name = id && document.querySelectorAll(id).length === 1 ? id : CSS.escape(step.localName) + place;
      path = path ? `${name} > ${path}` : name;
      if (document.querySelectorAll(path).length === 1) break;
    }
    return path;
  }

  function describe(element) {
    const isField = element.matches("input,textarea,select");
    const label = element.ariaLabel || (isField ? element.labels?.[0]?.innerText || element.placeholder || element.name : element.innerText);
    const parts = [selectorOf(element), "|", element.localName === "input" ? element.type : element.localName, brief(label)];
    if (element.matches("[type=checkbox],[type=radio]")) parts.push(element.checked ? "checked" : "unchecked");
    else if (isField && element.type !== "password") parts.push("=", brief(element.value));
    if (element.localName === "a") parts.push(element.getAttribute("href")?.slice(0, 200));
    if (element.disabled) parts.push("disabled");
    return parts.join(" ");
  }

  function read(selector) {
    const root = selector ? find(selector) : (document.body ?? document.documentElement);
    const text = root?.innerText ?? root?.textContent ?? "";
    if (text.length > MAX_TEXT) throw "the page's text is over the limit of 8 MB; `read` a part, by `selector`";
    const controls = [];
    for (const element of root?.querySelectorAll("*") ?? []) {
      const isControl = element.matches(CONTROLS) || (hasPointer(element) && !hasPointer(element.parentElement));
      if (!isControl || !isShown(element)) continue;
      if (controls.length === MAX_CONTROLS) {
        controls.push("[There are more; `read` a part, by `selector`.]");
        break;
      }
      controls.push(describe(element));
    }
    const parts = [`${document.title} (${location.href})`, text.trim(), controls.length && `Controls:\n${controls.join("\n")}`];
    return parts.filter(Boolean).join("\n\n").toWellFormed();
  }

  function reveal(selector) {
    const element = find(selector);
    element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    return element;
  }

  function aim(selector) {
    const element = reveal(selector);
    const box = element.getClientRects()[0];
    const point = { x: box.x + box.width / 2, y: box.y + box.height / 2 };
    const hit = document.elementFromPoint(point.x, point.y);
    if (element.disabled) throw `\`${selector}\` is disabled`;
    if (hit && !element.contains(hit) && hit.closest("label")?.control !== element) {
      throw `\`${selector}\` is covered by \`${selectorOf(hit)}\``;
    }
    return point;
  }

  // Makes ready for typing, and says whether any is left to do: lists and pickers take no keys, and are set.
  function prepare(selector, text) {
    const element = reveal(selector);
    element.focus();
    if (element.matches("select,[type=date],[type=time],[type=datetime-local],[type=month],[type=color],[type=range]")) {
      const options = element.options && [...element.options];
      const option = options?.find(({ label, value }) => label === text || value === text);
      if (options && !option) throw `the choices are ${options.map(({ label }) => brief(label)).join(", ")}`;
      element.value = option?.value ?? text;
      for (const kind of ["input", "change"]) element.dispatchEvent(new Event(kind, { bubbles: true }));
      return false;
    }
    if (!element.matches(":read-write")) throw `\`${selector}\` takes no text`;
    if (element.select) element.select();
    else getSelection().selectAllChildren(element);
    return true;
  }

  return { read, aim, prepare, reveal: (selector) => void reveal(selector), focus: (selector) => reveal(selector).focus() };
})()
