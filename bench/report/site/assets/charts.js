// Draws each figure as it nears the window, so that a page with hundreds of them opens at once.
(() => {
  "use strict";
  const CONFIG = { displayModeBar: false, responsive: true };
  const LOOK_AHEAD = "800px"; // about a screen, so that a chart is ready when it arrives
  const charts = [...document.querySelectorAll(".chart")];
  const drawn = new Set();

  function offerWayBack(chart) {
    const button = chart.parentElement.querySelector("button.whole");
    if (!button) return;
    const root = chart.data[0].ids[chart.data[0].parents.indexOf("")];
    button.hidden = true;
    button.onclick = () => Plotly.restyle(chart, { level: root }).then(() => (button.hidden = true));
    chart.removeAllListeners("plotly_treemapclick");
    chart.on("plotly_treemapclick", ({ nextLevel }) => void (button.hidden = !nextLevel || nextLevel === root));
  }

  function draw(chart) {
    const theme = getComputedStyle(document.documentElement);
    const themed = (name) => (Array.isArray(name) ? name.map(themed) : theme.getPropertyValue(name).trim());
    const resolveColour = (key, value) => (/colors?$/.test(key) ? themed(value) : value);
    const { data, layout } = JSON.parse(chart.nextElementSibling.textContent, resolveColour);
    drawn.add(chart);
    Plotly.react(chart, data, layout, CONFIG).then(() => offerWayBack(chart));
  }

  const nearing = new IntersectionObserver(
    (sightings) => {
      for (const { target, isIntersecting } of sightings) {
        if (isIntersecting && !drawn.has(target)) draw(target);
      }
    },
    { rootMargin: LOOK_AHEAD },
  );
  charts.forEach((chart) => nearing.observe(chart));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawn.forEach(draw));
  addEventListener("beforeprint", () => charts.forEach(draw));
})();
