// A heading can stick to the window only outside a scrolling box, so a table that fits gives up its box.
(() => {
  "use strict";
  const resized = new ResizeObserver((changes) => {
    for (const { target: box } of changes) {
      const fits = box.firstElementChild.offsetWidth <= box.clientWidth + 1; // widths are rounded
      box.classList.toggle("fits", fits);
      box.tabIndex = fits ? -1 : 0;
    }
  });
  document.querySelectorAll(".scroll").forEach((box) => resized.observe(box));
})();
