// The floor plans of floor_plan.py: clicks that set waypoints, and the dot that follows the video.
(() => {
  document.addEventListener("click", (event) => {
    const plan = event.target.closest("#route-plan svg");
    if (!plan) return;
    const field = document.querySelector("#waypoints :is(textarea, input)");
    const waypoints = field.value.split(";").map((own) => own.trim()).filter(Boolean);
    const marked = event.target.closest(".waypoint");
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(plan.getScreenCTM().inverse());
    if (marked) waypoints.splice(marked.dataset.index, 1);
    else waypoints.push([x, y].map((centimetres) => (centimetres / -100).toFixed(2)).join(", "));
    field.value = waypoints.join("; ");
    field.dispatchEvent(new Event("input", { bubbles: true }));
  });

  setInterval(() => {
    const dot = document.querySelector("#take-plan .playhead");
    if (!dot) return;
    const { points } = dot.parentNode.querySelector(".route");
    const seconds = document.querySelector("#take video")?.currentTime ?? 0;
    const { x, y } = points.getItem(Math.min(Math.round(seconds * dot.dataset.fps), points.length - 1));
    const place = `translate(${x} ${y})`;
    if (dot.getAttribute("transform") != place) dot.setAttribute("transform", place);
  }, 60);
})();
