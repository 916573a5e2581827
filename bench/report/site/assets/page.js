// What every page does, whether it was written by Python or is drawn in the browser.
(() => {
  "use strict";
  const DAY_MS = 86_400_000;

  // A heading can stick to the window only outside a scrolling box, so a table that fits gives up its box.
  const resized = new ResizeObserver((changes) => {
    for (const { target: box } of changes) {
      const fits = box.firstElementChild.offsetWidth <= box.clientWidth + 1; // widths are rounded
      box.classList.toggle("fits", fits);
      box.tabIndex = fits ? -1 : 0;
    }
  });
  document.querySelectorAll(".scroll").forEach((box) => resized.observe(box));

  // A site that is no longer written would otherwise look healthy for ever.
  for (const notice of document.querySelectorAll("[data-late-after]")) {
    notice.hidden = Date.now() < Date.parse(notice.dataset.lateAfter);
    notice.querySelector("span").textContent = Math.floor((Date.now() - Date.parse(notice.dataset.latest)) / DAY_MS);
  }

  // The top links and the notices follow the series in the address.
  function showSeries() {
    const wanted = new URLSearchParams(location.hash.slice(1)).get("series");
    const parts = [...document.querySelectorAll("[data-series]")];
    if (parts.some((part) => part.dataset.series === wanted)) for (const part of parts) part.hidden = part.dataset.series !== wanted;
  }
  for (const name of ["hashchange", "remembered"]) addEventListener(name, showSeries);
  showSeries();

  document.addEventListener("click", async ({ target }) => {
    if (!target.matches(".command button")) return;
    const code = target.parentElement.querySelector("code");
    getSelection().selectAllChildren(code);
    // The clipboard is closed to a page that came by plain HTTP. The text is then selected, ready to copy.
    const copied = await navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
    target.textContent = copied ? "Copied" : "Selected";
    target.addEventListener("blur", () => (target.textContent = "Copy"), { once: true });
  });

  function typed({ target }) {
    if (target.matches(".reason")) {
      target.closest(".action").querySelector("var").textContent = `'${target.value.replaceAll("'", "'\\''")}'`;
    } else if (target.matches(".find")) {
      const wanted = target.value.trim().toLowerCase();
      const rows = [...target.closest("article").querySelectorAll(".layers tbody tr")];
      for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
      target.parentElement.dataset.problem = rows.every((row) => row.hidden) ? "No layer matches." : "";
    }
  }
  document.addEventListener("input", typed);
  // On the way back, the browser fills the boxes again and sends no event.
  addEventListener("pageshow", () => setTimeout(() => document.querySelectorAll("input").forEach((target) => typed({ target }))));
})();
