// Pointing at the scene's picture: the outlines of its things, and the target that a click sets.
(() => {
  const find = (selector) => document.querySelector(selector);
  const field = (id) => find(`#${id} textarea, #${id} input`);
  const target = () => (field("target")?.offsetParent ? field("target").value : "").split(/[ ,]+/).map(parseFloat);
  const outlines = () => JSON.parse(find("#things")?.dataset.outlines ?? "[]");
  const isAt = (thing, [u, v]) => thing.target[0] == u && thing.target[1] == v;

  function type(id, text) {
    field(id).value = text;
    field(id).dispatchEvent(new Event("input", { bubbles: true }));
  }

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function aim(spot) {
    type("target", spot ? spot.map((part) => part.toFixed(3)).join(", ") : "");
    follow();
  }

  function aimAtClick(event) {
    const box = event.currentTarget.getBoundingClientRect(), [oldU, oldV] = target();
    const u = (event.clientX - box.left) / box.width, v = (event.clientY - box.top) / box.height;
    const again = Math.hypot((u - oldU) * box.width, (v - oldV) * box.height) < 14;
    if (field("target")?.offsetParent) aim(again ? null : [u, v]);
  }

  function outline(thing, chosen) {
    const [left, top, right, bottom] = thing.box.map((part) => 100 * part);
    const onclick = (event) => {
      event.stopPropagation();
      aim(chosen ? null : thing.target);
      if (!chosen && !field("action").value.trim()) type("action", thing.action);
    };
    const style = `left: ${left}%; top: ${top}%; width: ${right - left}%; height: ${bottom - top}%`;
    return element("button", { className: "outline", ariaPressed: chosen, style, onclick }, element("span", {}, thing.name));
  }

  function offers(thing) {
    const actions = thing ? [thing.action, ...["go to", "look at"].map((verb) => `${verb} the ${thing.name}`)] : [];
    const chip = (action) => element("button", { onclick: () => type("action", action) }, action);
    return element("div", { id: "offers" }, ...actions.map(chip));
  }

  // Lies over the picture itself, which is smaller than its element.
  function overlay(image, things, [u, v]) {
    const marks = things.map((thing) => outline(thing, isAt(thing, [u, v])));
    // The video opens on the central square, unless the picture may be a panorama.
    if (Math.abs(image.naturalWidth / image.naturalHeight - 2) > 0.02) marks.push(element("div", { className: "square" }));
    if (Math.min(u, v) >= 0 && Math.max(u, v) <= 1) marks.push(element("div", { className: "mark", style: `left: ${100 * u}%; top: ${100 * v}%` }));
    return element("div", { id: "overlay", onclick: aimAtClick }, ...marks);
  }

  // A name that would cover another goes under its outline. If that fails, or it repeats one, it shows on hover.
  function spread(names) {
    const shown = new Map();
    const covers = (a) => [...shown.values()].some((b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom);
    for (const name of names) {
      for (const place of ["above", "below", "crowded"]) {
        name.className = place;
        if (!shown.has(name.textContent) && !covers(name.getBoundingClientRect())) break;
      }
      if (name.className != "crowded") shown.set(name.textContent, name.getBoundingClientRect());
    }
  }

  function follow() {
    const image = [...document.querySelectorAll("#photo img, #first-view img")].find((own) => own.offsetParent && own.naturalWidth);
    if (!image) return find("#overlay")?.remove();
    const block = image.closest("#photo, #first-view"), box = image.getBoundingClientRect(), frame = block.getBoundingClientRect();
    const scale = Math.min(box.width / image.naturalWidth, box.height / image.naturalHeight);
    const width = image.naturalWidth * scale, height = image.naturalHeight * scale;
    const left = box.left - frame.left - block.clientLeft + (box.width - width) / 2;
    const top = box.top - frame.top - block.clientTop + (box.height - height) / 2;
    const style = Object.entries({ left, top, width, height, "--side": Math.min(width, height) })
      .map(([name, pixels]) => `${name}: ${pixels.toFixed(1)}px`).join(";");
    const state = [image.src, style, find("#things")?.dataset.outlines, target()].join();
    if (block.querySelector("#overlay")?.dataset.state == state && find("#offers")) return;
    document.querySelectorAll("#overlay, #offers").forEach((old) => old.remove());
    const made = block.appendChild(Object.assign(overlay(image, outlines(), target()), { style }));
    made.dataset.state = state;
    spread(made.querySelectorAll("span"));
    find("#things")?.append(offers(outlines().find((thing) => isAt(thing, target()))));
  }
  setInterval(follow, 60);
})();
