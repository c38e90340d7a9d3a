// What must answer at once, and so runs in the browser: the transport, and the target on the photo.
(() => {
  // Some browsers give an iPhone's IMG_0001.HEIC no media type, and Gradio then refuses the upload.
  const storedType = Object.getOwnPropertyDescriptor(Blob.prototype, "type").get;
  Object.defineProperty(File.prototype, "type", {
    get() { return /[.]hei[cf]$/i.test(this.name) ? "image/heic" : storedType.call(this); },
  });

  const find = (selector) => document.querySelector(selector);
  const rate = () => Number(find("#transport").dataset.fps);
  const frameOf = (video) => Math.min(Math.floor(video.currentTime * rate() + 0.01), lastFrame(video));
  const lastFrame = (video) => Math.max(Math.round(video.duration * rate()) - 1, 0);

  function seek(video, frame) {
    video.pause();
    video.currentTime = (Math.min(Math.max(frame, 0), lastFrame(video)) + 0.25) / rate();
    follow(); // "Redo" reads the time that is shown
  }

  function act(video, action) {
    if (action == "play") video.paused ? video.play() : video.pause();
    else seek(video, frameOf(video) + (action == "on" ? 1 : -1));
  }

  function follow() {
    const video = find("#take video"), bar = find("#transport");
    if (video?.duration && bar) {
      const slider = bar.querySelector("[type=range]"), label = `${(frameOf(video) / rate()).toFixed(2)} s`;
      video.loop = bar.querySelector("[type=checkbox]").checked;
      video.playbackRate = parseFloat(bar.querySelector("select").value);
      const play = bar.querySelector("[data-do=play]"), word = video.paused ? "Play" : "Pause";
      if (play.textContent != word) play.textContent = word;
      slider.max = lastFrame(video);
      slider.value = frameOf(video);
      if (bar.querySelector("output").value != label) bar.querySelector("output").value = label;
    }
    mark();
  }

  // Where the photo really is within its element.
  function photoBox() {
    const image = find("#photo img");
    if (!image?.naturalWidth) return null;
    const box = image.getBoundingClientRect();
    const scale = Math.min(box.width / image.naturalWidth, box.height / image.naturalHeight);
    const width = image.naturalWidth * scale, height = image.naturalHeight * scale;
    return { left: box.left + (box.width - width) / 2, top: box.top + (box.height - height) / 2, width, height };
  }

  function mark() {
    const photo = find("#photo"), field = find("#target textarea, #target input"), box = photoBox();
    const [u, v] = (field?.value ?? "").split(/[ ,]+/).map(parseFloat);
    if (!photo) return;
    photo.classList.toggle("aimed", Boolean(box && field?.offsetParent && u >= 0 && u <= 1 && v >= 0 && v <= 1));
    // The video opens on the central square, unless the photo may be a panorama.
    photo.classList.toggle("cropped", Boolean(box && Math.abs(box.width / box.height - 2) > 0.02));
    if (!box) return;
    const frame = photo.getBoundingClientRect(), side = Math.min(box.width, box.height);
    photo.style.setProperty("--left", `${box.left - frame.left + (box.width - side) / 2}px`);
    photo.style.setProperty("--top", `${box.top - frame.top + (box.height - side) / 2}px`);
    photo.style.setProperty("--side", `${side}px`);
    photo.style.setProperty("--u", `${box.left - frame.left + u * box.width}px`);
    photo.style.setProperty("--v", `${box.top - frame.top + v * box.height}px`);
  }

  function aim(event) {
    const box = photoBox(), field = find("#target textarea, #target input");
    const u = (event.clientX - box.left) / box.width, v = (event.clientY - box.top) / box.height;
    if (!field?.offsetParent || Math.min(u, v) < 0 || Math.max(u, v) > 1) return;
    const [oldU, oldV] = field.value.split(/[ ,]+/).map(parseFloat);
    const again = Math.hypot((u - oldU) * box.width, (v - oldV) * box.height) < 14;
    field.value = again ? "" : `${u.toFixed(3)}, ${v.toFixed(3)}`;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }

  document.addEventListener("click", (event) => {
    const button = event.target.closest("#transport button"), video = find("#take video");
    if (button && video) act(video, button.dataset.do);
    if (event.target.closest("#photo") && event.detail && photoBox() && !event.target.closest(".icon-button-wrapper")) aim(event);
    // On a phone the viewer is under the controls, where a result would go unseen.
    if (event.target.closest("button.primary, .examples button") && innerWidth < 760) find("#viewer").scrollIntoView({ behavior: "smooth" });
  }, true);
  document.addEventListener("input", (event) => {
    if (event.target.matches("#transport [type=range]")) seek(find("#take video"), Number(event.target.value));
  });
  document.addEventListener("keydown", (event) => {
    const action = { ",": "back", ".": "on", k: "play" }[event.key], video = find("#take video");
    const typing = event.target.closest("textarea, input:not([type=range]), select, [contenteditable], #timeline");
    if (action && video && find("#transport") && !typing && !event.ctrlKey && !event.metaKey) act(video, action);
  });
  setInterval(follow, 60);
})();
