// What must answer at once, and so runs in the browser: the transport, the table of segments, and scrolling.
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
  }

  // A message comes into view when it appears. So does the viewer, which on a phone is under the controls.
  let awaitsResult = false, lastResult;
  const seen = new WeakSet();
  function reveal() {
    for (const message of document.querySelectorAll(".message [role=alert]")) {
      if (!seen.has(message)) message.scrollIntoView({ block: "nearest" });
      seen.add(message);
    }
    const result = find(".order:last-child button")?.dataset.order ?? find("#downloads a")?.href;
    const isBelow = () => find("#viewer").getBoundingClientRect().top > innerHeight / 2;
    if (lastResult != (lastResult = result) && result && awaitsResult) {
      awaitsResult = false;
      if (isBelow()) find("#viewer").scrollIntoView({ behavior: "smooth" });
    }
  }

  document.addEventListener("click", (event) => {
    // Each press of these makes a take, so a double click counts once.
    if (event.detail > 1 && event.target.closest("button.lg, button.sm")) return event.stopPropagation();
    const button = event.target.closest("#transport button"), video = find("#take video");
    if (button && video) act(video, button.dataset.do);
    const segment = event.target.closest("#segments [data-start]");
    if (segment && video) seek(video, Math.round(segment.dataset.start * rate()));
    if (event.target.closest("#controls button.lg, .examples button, #history .thumbnail-item")) awaitsResult = true;
  }, true);
  document.addEventListener("input", (event) => {
    if (event.target.matches("#transport [type=range]")) seek(find("#take video"), Number(event.target.value));
  });
  document.addEventListener("keydown", (event) => {
    const action = { ",": "back", ".": "on", k: "play" }[event.key], video = find("#take video");
    const typing = event.target.closest("textarea, input:not([type=range]), select, [contenteditable], #timeline");
    if (action && video && find("#transport") && !typing && !event.ctrlKey && !event.metaKey) act(video, action);
  });

  // Typing in a chosen cell of the timeline replaces its text. Gradio would open the cell and lose the key.
  let typed = null;
  document.addEventListener("keydown", (event) => {
    const isText = event.key.length == 1 && !event.ctrlKey && !event.metaKey;
    if (isText && event.target.closest("#timeline") && !event.target.matches("textarea, input, button")) {
      typed = (typed ?? "") + event.key;
      event.preventDefault();
    }
  }, true);
  document.addEventListener("focusin", ({ target }) => {
    if (typed != null && target.matches("#timeline :is(textarea, input)")) {
      target.value = typed;
      target.dispatchEvent(new Event("input", { bubbles: true }));
    }
    typed = null;
  });
  setInterval(follow, 60);
  setInterval(reveal, 200);
})();
